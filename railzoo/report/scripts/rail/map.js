// The line from left to right: a lane for each rail, with its coverage and the listed findings.
import { grades } from "rail/findings.js";
import { hasScale, placeOf, railName, run, unit } from "rail/run.js";
import { byId, element, fill, shape } from "ui/dom.js";
import { go, state } from "ui/state.js";
import { capitalised } from "ui/text.js";

// In screen pixels.
const [MARGIN, LANE, BAND, AXIS, REACH, LABEL_ROOM] = [10, 50, 10, 20, 10, 110];

const map = byId("map");
const lanes = (run.rails.length ? run.rails : [{ number: 1, coverage: run.coverage }]).map(
  ({ number, coverage }) => ({
    number,
    seen: (hasScale ? coverage.inspected_chainage_m : coverage.inspected_px) ?? [],
    unseen: run.not_inspected
      .filter((gap) => (gap.rail_number ?? number) === number && placeOf(gap))
      .map(placeOf),
  }),
);
const whole = lanes
  .flatMap(({ seen, unseen }) => [...seen, ...unseen].flat())
  .reduce(([low, high], at) => [Math.min(low, at), Math.max(high, at)], [Infinity, -Infinity]);
const height = lanes.length * LANE + AXIS;

const view = () =>
  [state.from, state.to].map((end, n) => (Number.isFinite(+end) ? +end : whole[n]));

function scale() {
  const [from, to] = view();
  const width = map.parentElement.clientWidth - 2 * MARGIN;
  const perUnit = width / (to > from ? to - from : 1);
  return {
    perUnit,
    toX: (place) => MARGIN + (place - from) * perUnit,
    toPlace: (x) => from + (x - MARGIN) / perUnit,
  };
}

/** At least two pixels wide, so that one lost frame in a long survey still shows. */
function band(spans, tone, top, { toX, perUnit }) {
  const bars = spans.map(([a, b]) => {
    const [x, width] = [Math.round(toX(Math.min(a, b))), Math.max(2, Math.abs(b - a) * perUnit)];
    return `M${x} ${top}h${Math.ceil(width)}v${BAND}H${x}z`;
  });
  return shape("path", { class: `band ${tone}`, d: [...new Set(bars)].join("") });
}

/** The worse the grade the taller its pins, and the worst have heads: colour is not the only sign. */
function pins(rows, grade, base, { toX }) {
  const tall = 34 - (24 * grade.rank) / (grades.length - 1);
  const head = ["critical", "urgent"].includes(grade.tone) ? "l-4 -7h8l-4 7" : "";
  const columns = new Set(rows.map((row) => Math.round(toX(placeOf(row)))));
  const d = [...columns].map((x) => `M${x} ${base}v${-tall}${head}`).join("");
  return shape("path", { class: `pins ${grade.tone}`, "data-grade": grade.name, d });
}

function axis({ toX, perUnit }) {
  const [from, to] = view();
  const power = 10 ** Math.floor(Math.log10(LABEL_ROOM / perUnit));
  const step = [1, 2, 5, 10].map((n) => n * power).find((size) => size * perUnit >= LABEL_ROOM);
  const marks = [];
  for (let n = Math.ceil(from / step); n * step <= to && marks.length < 200; n++) {
    const x = toX(n * step);
    marks.push(shape("path", { class: "axis", d: `M${x} ${height - AXIS}v${AXIS - 4}` }));
    if (x + 70 > map.parentElement.clientWidth) continue;
    marks.push(shape("text", { x: x + 4, y: height - 5 }, `${+(n * step).toFixed(3)} ${unit}`));
  }
  return marks;
}

function cursor(row, top, { toX }) {
  const x = toX(placeOf(row));
  const side = x > map.parentElement.clientWidth - 90 ? -1 : 1;
  const label = { x: x + 10 * side, y: top + 10, "text-anchor": side > 0 ? "start" : "end" };
  const box = shape("rect", { x: x - 7, y: top, width: 14, height: LANE, rx: 3 });
  return shape("g", { class: "cursor" }, box, shape("text", label, `No. ${row.id}`));
}

export function drawMap({ list, current }) {
  const at = scale();
  const standing = list.filter((row) => row.verdict !== "rejected");
  const rejected = list.filter((row) => row.verdict === "rejected");
  const drawn = lanes.flatMap(({ number, seen, unseen }, n) => {
    const base = (n + 1) * LANE - BAND;
    const own = (rows) => rows.filter((row) => row.rail_number === number);
    const ofGrade = (grade) => own(standing).filter((row) => row.grade === grade);
    return [
      band(seen, "seen", base, at),
      band(unseen, "unseen", base, at),
      pins(own(rejected), { name: "rejected", tone: "plain", rank: grades.length - 1 }, base, at),
      ...grades.toReversed().map((grade) => pins(ofGrade(grade), grade, base, at)),
      current?.rail_number === number && cursor(current, n * LANE, at),
      shape("text", { class: "lane", x: MARGIN, y: n * LANE + 10 }, capitalised(railName(number))),
    ];
  });
  map.setAttribute("viewBox", `0 0 ${map.parentElement.clientWidth} ${height}`);
  fill(
    map,
    shape("rect", { class: "dragged", height }),
    whole[0] < whole[1] && [...drawn, ...axis(at)],
  );
  const key = (tone, name) => element("span", { className: `key ${tone}` }, name);
  const shown = grades.filter((grade) => standing.some((row) => row.grade === grade));
  const coverage = [key("seen", "inspected"), key("unseen", "not inspected")];
  fill(
    byId("legend"),
    shown.map(({ tone, name }) => key(tone, name)),
    coverage,
  );
  byId("whole").hidden = !(state.from || state.to);
}

/** A drag shows only that stretch, and a tap opens the nearest finding. */
export function connectMap(bench) {
  let pressed = null;
  const pointOf = ({ clientX, clientY }) => {
    const { left, top } = map.getBoundingClientRect();
    return [clientX - left, clientY - top];
  };
  const tap = ([x, y]) => {
    const { toX } = scale();
    const { number } = lanes[Math.min(Math.floor(y / LANE), lanes.length - 1)];
    const away = (row) => Math.abs(toX(placeOf(row)) - x);
    const near = bench.list.filter((row) => row.rail_number === number && away(row) <= REACH);
    if (near.length) bench.open(near.reduce((a, b) => (away(b) < away(a) ? b : a)));
  };
  map.onpointerdown = (event) => {
    [pressed] = pointOf(event);
    map.setPointerCapture(event.pointerId);
  };
  map.onpointermove = (event) => {
    if (pressed === null) return;
    const [x] = pointOf(event);
    map.firstChild.setAttribute("x", Math.min(x, pressed));
    map.firstChild.setAttribute("width", Math.abs(x - pressed));
  };
  map.onpointercancel = () => {
    pressed = null;
    drawMap(bench);
  };
  map.onpointerup = (event) => {
    if (pressed === null) return;
    const [left, right] = [pressed, pointOf(event)[0]].sort((a, b) => a - b);
    pressed = null;
    if (right - left < REACH) return tap(pointOf(event));
    const [from, to] = [left, right].map((x) =>
      scale()
        .toPlace(x)
        .toFixed(hasScale ? 3 : 0),
    );
    go({ from, to, page: "" });
  };
  byId("whole").onclick = () => go({ from: "", to: "", page: "" });
  addEventListener("resize", () => drawMap(bench));
}
