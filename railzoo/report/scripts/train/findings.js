// What follows from a fault and its verdict: the action, and the state of parts and bogies.
import { bogieOf, contentOf, run } from "train/run.js";
import { centreOf } from "ui/boxes.js";

export const grades = [
  { name: "immediate", tone: "urgent", sign: "✕" },
  { name: "next pit stop", tone: "warning", sign: "▲" },
  { name: "doubtful", plural: "Doubtful findings", tone: "doubt", sign: "~", rare: true },
].map((grade, rank) => ({ ...grade, rank }));

const SOUND = { name: "sound", tone: "good", sign: "", rank: 9 };
const STATES = {
  sound: SOUND,
  suspect: { name: "suspect", tone: "warning", sign: "▲", rank: 3 },
  "not visible": {
    name: "not visible",
    plural: "Parts not visible",
    tone: "unseen",
    sign: "?",
    rank: 4,
  },
  doubtful: { name: "doubtful", plural: "Doubtful parts", tone: "doubt", sign: "~", rank: 5 },
};

/** The states of parts that have no finding, but that someone should look at. */
export const unsettled = [STATES.doubtful, STATES["not visible"]];

/** Each part in the state of that name, with its bogie, along the train. */
export const partsThatAre = (name, conditions) =>
  conditions.flatMap(({ bogie, states }) =>
    bogie.parts
      .filter((part) => states.get(part) === STATES[name])
      .map((part) => ({ bogie, part })),
  );

const boxIn = ({ frame, fingerprint }, xyxy) => ({ frame, xyxy, fingerprint });

export const findings = run.findings.map((finding) => {
  const bogie = bogieOf(finding);
  const part = bogie.parts.find((p) => p.name === finding.part && p.number === finding.part_number);
  return {
    ...finding,
    was: finding.label,
    slot: part?.slot ?? null,
    seconds: finding.seconds ?? bogie.seconds,
    boxes: [boxIn(bogie.views[finding.view], finding.boxes[0].xyxy)],
  };
});

function fits(text, wildcard) {
  const escaped = wildcard.replace(/[.+^${}()|\\]/g, "\\$&").replace("[!", "[^");
  return new RegExp(`^${escaped.replaceAll("*", ".*").replaceAll("?", ".")}$`, "i").test(text);
}

/** The rules table, for a fault that a person named. `Rules.action` is the original. */
const actionFor = (part, label) =>
  run.rules?.rows.find((rule) => fits(part, rule[0]) && fits(label, rule[1]))?.[2] ?? "immediate";

/** The model's doubt ends when a person accepts the finding. */
export function graded(finding, label, verdict) {
  const settled = finding.action === "doubtful" && verdict === "accepted";
  const asFound = finding.action && label === finding.label && !settled;
  const action = asFound ? finding.action : actionFor(finding.part, label);
  return { action, grade: grades.find(({ name }) => name === action) };
}

export const labelsFor = (row) => (row.slot === null ? [row.was] : run.faults);

/** A new finding on a part, as it is shown in `view`. */
export function findingOn(part, view, label) {
  const xyxy = view.slots[part.slot];
  const boxes = [
    boxIn(
      view,
      xyxy.map((side) => Math.round(side * view.zoom)),
    ),
  ];
  return { label, boxes, xyxy, slot: part.slot, part: part.name, part_number: part.number };
}

export const factsOf = ({ xyxy, slot, part, part_number }) => ({ xyxy, slot, part, part_number });

const viewsOf = new Map();
for (const bogie of run.bogies) {
  for (const view of bogie.views) {
    viewsOf.set(view.fingerprint, [...(viewsOf.get(view.fingerprint) ?? []), { bogie, view }]);
  }
}

export const owns = ({ boxes }) => viewsOf.has(boxes[0]?.fingerprint);

/** The finding that a stored record describes, on the bogie that this run has at its place. */
export function revive({ label, boxes, facts }) {
  const away = ({ view }) => Math.abs(centreOf(view.extent)[0] - centreOf(facts.xyxy)[0]);
  const [{ bogie, view }] = viewsOf.get(boxes[0].fingerprint).toSorted((a, b) => away(a) - away(b));
  const { number, vehicle, vehicle_id, seconds, time } = bogie;
  const where = { bogie: number, view: bogie.views.indexOf(view), vehicle, vehicle_id };
  return { ...facts, ...where, label, boxes, seconds, time };
}

const worst = (states) => states.reduce((a, b) => (b.rank < a.rank ? b : a), SOUND);

/** Each bogie as the review leaves it: its `rows`, the state of each part, and its `worst`. */
export function conditions(rows) {
  const onBogie = run.bogies.map(() => []);
  for (const row of rows) onBogie[row.bogie - 1].push(row);
  return run.bogies.map((bogie, n) => {
    const standing = onBogie[n].filter((row) => row.verdict !== "rejected");
    const gradesOn = (slot) => standing.filter((row) => row.slot === slot).map((row) => row.grade);
    const stateOf = (part) =>
      onBogie[n].some((row) => row.slot === part.slot)
        ? worst(gradesOn(part.slot))
        : STATES[part.state];
    const states = new Map(bogie.parts.map((part) => [part, stateOf(part)]));
    const lodged = worst(gradesOn(null));
    return {
      bogie,
      rows: onBogie[n],
      standing,
      states,
      lodged,
      worst: worst([lodged, ...states.values()]),
    };
  });
}

/** Each view that shows a finding with a verdict, and all that is known of what it shows. */
export function forTraining(rows) {
  const reviewed = new Map(
    rows.filter((row) => row.verdict).map((row) => [bogieOf(row).views[row.view], bogieOf(row)]),
  );
  const views = [...reviewed].map(([view, bogie]) => ({
    name: `${run.source} ${view.fingerprint.slice(0, 6)} bogie ${bogie.number}`,
    ...contentOf(bogie, view),
    at: view.at,
    extent: view.extent,
    parts: bogie.parts.map(({ slot, state }) => ({ slot, state, xyxy: view.slots[slot] })),
    faults: rows
      .filter(
        (row) =>
          row.bogie === bogie.number && (row.slot !== null || bogie.views[row.view] === view),
      )
      .map(({ slot, xyxy, verdict, label }) => ({ slot, xyxy, verdict, label })),
  }));
  return { views };
}
