// What follows from a finding's class and boxes: its severity, size and place.
import { boxOn, frameNamed, frameOf, run, toRail } from "rail/run.js";
import { union } from "ui/boxes.js";

const { survey, model } = run;
const BREAK = "break";
const TONES = ["urgent", "warning", "doubt"]; // of the survey's severities, in their order

const severities = [...new Set(survey.severity.map((rule) => rule.name))].map((name, n) => ({
  name,
  tone: TONES[n] ?? "accent",
}));
const broken = {
  name: "rail break",
  plural: "Rail breaks",
  tone: "critical",
  pinned: true,
  rare: true,
};
const ungraded = severities.length
  ? { name: "no severity", plural: "Defects with no severity", tone: "accent", rare: true }
  : { name: "defect", plural: "Defects", tone: "urgent" };
const harmless = { name: "no defect", plural: "Other marks", tone: "plain" };

export const grades = [broken, ...severities, ungraded, harmless];
for (const [rank, grade] of grades.entries()) grade.rank = rank;

export const classes = [...new Set([...model.classes, ...run.findings.map((f) => f.label), BREAK])];

export const findings = run.findings.map((finding) => ({
  ...finding,
  was: finding.label,
  boxes: finding.boxes.map((box) => boxOn(frameNamed(box.frame), box.xyxy)),
}));

/** The survey's tables, for a class that a person gave. `Survey.severity_of` is the original. */
function classified(finding, label) {
  const defect = !model.not_defects.includes(label);
  const fits = (rule) =>
    (rule.label === null ? defect : rule.label === label) &&
    (finding.length_mm ?? 0) >= rule.min_length_mm &&
    (finding.width_mm ?? 0) >= rule.min_width_mm;
  const code = Object.hasOwn(survey.codes, label) ? survey.codes[label] : null;
  return { defect, code, severity: survey.severity.find(fits)?.name ?? null };
}

export function graded(finding, label) {
  const asFound = label === finding.label && "defect" in finding;
  const { defect, code, severity } = asFound ? finding : classified(finding, label);
  const grade = severities.find(({ name }) => name === severity) ?? (defect ? ungraded : harmless);
  return { defect, code, severity, grade: label === BREAK ? broken : grade };
}

/** A mark that was given by its place has no outline, only a `rough` box to be measured by. */
const boxesOf = ({ boxes, facts }) => (facts?.rough ? [facts.rough] : boxes);

export const owns = (record) => boxesOf(record).some(frameOf);

export const factsOf = ({ rail_number, rough, piece }) => ({ rail_number, rough, piece });

/** The finding that a stored record describes, placed by this run's chainage. */
export function revive(record) {
  const boxes = boxesOf(record)
    .filter(frameOf)
    .map((box) => boxOn(frameOf(box), box.xyxy));
  const first = frameOf(boxes[0]);
  const fromFirst = (box) => {
    const [x0, y0, x1, y1] = toRail(frameOf(box), box.xyxy);
    const shift = frameOf(box).startPx - first.startPx;
    return [x0, y0 + shift, x1, y1 + shift];
  };
  const [left, top, right, bottom] = union(boxes.map(fromFirst));
  const [length, row] = [bottom - top, (top + bottom) / 2];
  const head = first.heads[record.facts.rail_number - 1];
  const across = head ? (left + right - head[0] - head[1]) / 2 : 0;
  const rounded = (value, digits) => Number(value.toFixed(digits));
  const mm = (pixels, scale) => (scale ? rounded(pixels * scale, 1) : null);
  return {
    ...record.facts,
    label: record.label,
    boxes: record.facts.rough ? [] : boxes,
    along_px: rounded(first.startPx + row, 1),
    chainage_m: first.startM === null ? null : rounded(first.startM + row * first.mPerPx, 4),
    length_px: rounded(length, 1),
    width_px: rounded(right - left, 1),
    across_px: rounded(across, 1),
    length_mm: mm(length, survey.mm_per_px_along),
    width_mm: mm(right - left, survey.mm_per_px_across),
    across_mm: mm(across, survey.mm_per_px_across),
  };
}

export const forTraining = (rows) => ({
  classes: model.classes,
  unlabelled: rows
    .filter((row) => row.rough && row.verdict === "accepted")
    .map((row) => row.rough.frame),
});
