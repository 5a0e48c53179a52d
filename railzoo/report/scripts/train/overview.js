// The train at a glance: its vehicles, the numbers on the panorama, and the grid of parts.
import { openBogie, openPart } from "train/detail.js";
import { partsThatAre, unsettled } from "train/findings.js";
import { partName, percent, run, vehicleName } from "train/run.js";
import { button, byId, element, fill, say } from "ui/dom.js";
import { tileButton } from "ui/summary.js";
import { bare } from "ui/text.js";

const OFFERED = 6; // vehicles, when a search fits several

const link = (bogie, properties, ...content) =>
  element("a", { href: `#bogie=${bogie.number}&part=`, ...properties }, ...content);

function vehicles(conditions) {
  const grouped = new Map();
  for (const each of conditions) {
    grouped.set(each.bogie.vehicle, [...(grouped.get(each.bogie.vehicle) ?? []), each]);
  }
  return [...grouped.values()];
}

const worstOf = (bogies) => bogies.reduce((a, b) => (b.worst.rank < a.worst.rank ? b : a));

function chip(bogies) {
  const { bogie, worst } = worstOf(bogies);
  const title = `${vehicleName(bogie)}: ${worst.name}`;
  const wheels = bogies.map((each) => element("i", { className: each.worst.tone }));
  return link(
    bogie,
    { className: `chip ${worst.tone}`, title, ariaLabel: title },
    bogie.vehicle,
    element("span", {}, wheels),
  );
}

function gridRow({ bogie, states, lodged, worst }, names) {
  const cell = (state, href, text, title) =>
    element(
      "td",
      { className: state.tone },
      element("a", { href: `#bogie=${bogie.number}&part=${href}`, title }, text),
    );
  const byName = new Map(bogie.parts.map((part) => [partName(part), part]));
  const parts = names.map((name) => {
    const part = byName.get(name);
    if (!part) return element("td", {}, link(bogie, { title: `${name}: none on this bogie` }));
    const state = states.get(part);
    const cleared = state.name === "sound" && part.state !== "sound";
    const text = cleared ? "✓" : `${state.sign}${part.bpas === null ? "" : percent(part)}`;
    return cell(state, part.slot, text, `${name}: ${state.name}`);
  });
  return [
    element(
      "th",
      { className: worst.tone },
      link(bogie, {}, `${worst.sign} ${bogie.number}`.trim()),
    ),
    element("td", {}, link(bogie, {}, bogie.vehicle_id ?? bogie.vehicle)),
    cell(lodged, "", lodged.sign || "–", "Foreign objects"),
    ...parts,
  ];
}

/** A table for each type of bogie. Returns each bogie's empty row, and the names of its columns. */
function buildGrids() {
  const lines = new Map();
  const collator = new Intl.Collator("en", { numeric: true });
  for (const type of new Set(run.bogies.map((bogie) => bogie.type))) {
    const bogies = run.bogies.filter((bogie) => bogie.type === type);
    const names = [...new Set(bogies.flatMap((bogie) => bogie.parts.map(partName)))].sort(
      collator.compare,
    );
    const turned = ["Foreign objects", ...names].map((name) =>
      element("th", {}, element("span", {}, name)),
    );
    const head = element(
      "tr",
      {},
      element("th", {}, "Bogie"),
      element("th", {}, "Vehicle"),
      turned,
    );
    for (const bogie of bogies) lines.set(bogie, { line: element("tr"), names });
    const body = element(
      "tbody",
      {},
      bogies.map((bogie) => lines.get(bogie).line),
    );
    const table = element("table", { className: "grid" }, element("thead", {}, head), body);
    byId("grids").append(element("div", { className: "scroll" }, table));
  }
  return lines;
}

const lines = buildGrids();

function partTile({ name, plural, tone }, conditions) {
  const parts = partsThatAre(name, conditions);
  return tileButton(tone, parts.length, plural, () => parts[0] && openPart(parts[0], name));
}

/** A long train has thousands of cells, so only the bogies that changed are drawn again. */
export function drawOverview(conditions) {
  const changed = conditions.filter((condition) => {
    const { bogie, states, lodged, worst } = condition;
    const drawn = lines.get(bogie);
    const look = [lodged, ...states.values()].map(({ name, rank }) => name + rank).join();
    if (look === drawn.look) return false;
    drawn.look = look;
    drawn.line.classList.toggle("screen-only", worst.name === "sound");
    fill(drawn.line, gridRow(condition, drawn.names));
    byId(`number-${bogie.number}`)?.setAttribute("class", worst.tone);
    return true;
  });
  if (changed.length) fill(byId("vehicles"), vehicles(conditions).map(chip));
  fill(
    byId("part-counts"),
    unsettled.map((state) => partTile(state, conditions)),
  );
}

/** By its place in the train, or by any piece of its number in the consist. */
export function goToVehicle(words, conditions) {
  const all = vehicles(conditions);
  const tests = [
    ({ vehicle_id }) => bare(vehicle_id) === bare(words),
    ({ vehicle }) => String(vehicle) === bare(words),
    ({ vehicle_id }) => bare(vehicle_id).includes(bare(words)),
  ];
  const matches = tests
    .map((test) => all.filter(([{ bogie }]) => test(bogie)))
    .find((each) => each.length);
  const bogies = (matches ?? []).map((each) => worstOf(each).bogie);
  const offer = (bogie) =>
    button(vehicleName(bogie), () => {
      say();
      openBogie(bogie.number);
    });
  if (!bogies.length) say(`No vehicle fits “${words}”.`);
  else if (bogies.length === 1) openBogie(bogies[0].number);
  else if (bogies.length <= OFFERED) say("Which of these?", bogies.map(offer));
  else say(`${bogies.length} vehicles fit “${words}”. Give more of its number.`);
}
