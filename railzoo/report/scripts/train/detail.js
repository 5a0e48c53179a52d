// One bogie in the viewer, above a like one; opened by a finding, a part or its number.
import { faultName } from "train/columns.js";
import { findingOn, partsThatAre } from "train/findings.js";
import { findingSpot, partSpot, peerOf, wholeSpot } from "train/peers.js";
import { closeUp, markedBogie } from "train/pictures.js";
import { axleNames, frameName, partName, percent, run, timeOf, vehicleName } from "train/run.js";
import { badge, button, element, say } from "ui/dom.js";
import { noPicture } from "ui/picture.js";
import { go, state } from "ui/state.js";
import { origin } from "ui/text.js";
import { gradeBadge } from "ui/work-order.js";

export const openBogie = (number, options) => go({ bogie: number, part: "", open: "" }, options);

/** Open one of the parts in the state `among`, so that Next and Previous go through them. */
export const openPart = ({ bogie, part }, among, options) =>
  go({ bogie: bogie.number, part: part.slot, open: "", among }, options);

const figure = (image, caption) => element("figure", {}, element("figcaption", {}, caption), image);

function stage(spot, conditions, name) {
  const [own, peer] = [conditions[spot.bogie.number - 1], peerOf(spot, conditions)];
  const figures = [figure(markedBogie(spot, own), `This bogie, number ${spot.bogie.number}`)];
  if (spot.xyxy) figures.push(figure(closeUp(spot, "found"), name));
  if (peer) {
    const { name: worst } = peer.condition.worst;
    const note = worst === "sound" ? "all sound" : "sound where it is green";
    figures.push(
      figure(markedBogie(peer, peer.condition), `A like one: bogie ${peer.bogie.number}, ${note}`),
    );
    if (peer.xyxy) figures.push(figure(closeUp(peer, "good chosen"), "The same place, sound"));
  } else {
    figures.push(
      noPicture(`This train has no like bogie${spot.xyxy ? " that is sound there" : ""}.`),
    );
  }
  return element("div", { className: spot.xyxy ? "pair close" : "pair" }, figures);
}

function findingCard(row, bench) {
  const score = row.score === undefined ? "" : `confidence ${row.score.toFixed(2)}`;
  const note = [`No. ${row.id}`, timeOf(row), score, origin(row)].filter(Boolean).join(" · ");
  return element(
    "div",
    { className: "fault", ariaCurrent: state.open && row === bench.current ? "true" : null },
    element(
      "h3",
      {},
      button(faultName(row), () => bench.open(row), { className: "link" }),
      gradeBadge(row),
    ),
    element("small", {}, note),
    bench.controls(row),
    row.verdict &&
      button("Clear the verdict", () => bench.decide(row, null), { className: "link" }),
  );
}

function reportFault({ part, view }, bench) {
  const options = [
    new Option("Mark a missed fault…", ""),
    ...run.faults.map((name) => new Option(name, name)),
  ];
  const onchange = ({ target }) => {
    bench.review.add(findingOn(part, view, target.value));
    say(
      `${partName(part)} was added to the findings.`,
      button("Undo", () => bench.undo()),
    );
  };
  return element(
    "select",
    { ariaLabel: `Mark a missed fault on ${partName(part)}`, onchange },
    options,
  );
}

function partList(spot, { bogie, states }) {
  const worstFirst = bogie.parts.toSorted((a, b) => states.get(a).rank - states.get(b).rank);
  const items = worstFirst.map((part) => {
    const { tone, name } = states.get(part);
    const choose = () => go({ bogie: bogie.number, part: part.slot, open: "" }, { replace: true });
    const score = element("small", {}, part.bpas === null ? "" : `${percent(part)}%`);
    return button([element("span", {}, partName(part)), score, badge(tone, name)], choose, {
      ariaCurrent: part === spot.part ? "true" : null,
    });
  });
  return element("div", { className: "parts" }, items);
}

function chosenSpot(row) {
  if (row) return findingSpot(row);
  const bogie = run.bogies[state.bogie - 1];
  const part = bogie?.parts.find(({ slot }) => String(slot) === state.part);
  return part ? partSpot(bogie, part) : bogie && wholeSpot(bogie);
}

/** Through the parts of the chosen state, if this is one of them; or else from bogie to bogie. */
function stepping({ bogie, part }, conditions) {
  const parts = partsThatAre(state.among, conditions);
  const at = parts.findIndex((each) => each.part === part);
  if (at >= 0) {
    const to = (n) => parts[n] && (() => openPart(parts[n], state.among, { replace: true }));
    const note = `${state.among}: part ${at + 1} of ${parts.length}`;
    return { note, previous: to(at - 1), next: to(at + 1) };
  }
  const to = (number) => run.bogies[number - 1] && (() => openBogie(number, { replace: true }));
  return {
    note: `of ${run.bogies.length}`,
    previous: to(bogie.number - 1),
    next: to(bogie.number + 1),
  };
}

export function viewer(bench, conditions) {
  const row = state.open && !state.bogie ? bench.current : null;
  const spot = chosenSpot(row);
  if (!spot) return null;
  const { bogie, part } = spot;
  const own = conditions[bogie.number - 1];
  const hasFinding = own.standing.some(({ slot }) => slot === part?.slot);
  return {
    title: `${vehicleName(bogie)}: bogie ${bogie.number}`,
    ...(row ? bench.stepping() : stepping(spot, conditions)),
    stage: stage(spot, conditions, row ? faultName(row) : part && partName(part)),
    side: [
      element("small", {}, `${timeOf(bogie)} · ${axleNames(bogie)} · ${frameName(spot.view)}`),
      ...own.rows.map((each) => findingCard(each, bench)),
      part && !hasFinding && reportFault(spot, bench),
      !part &&
        !row &&
        element("small", {}, "Choose a part to enlarge it, or to mark a missed fault."),
      partList(spot, own),
    ],
  };
}
