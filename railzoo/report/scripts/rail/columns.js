// What the list, its filters and the CSV file say of a finding.
import { classes, grades } from "rail/findings.js";
import { hasScale, placeOf, railName, run, unit } from "rail/run.js";
import { button, byId, lines } from "ui/dom.js";
import { everything, gradeFilter, reviewFilter, scoreFilter, searchFilter } from "ui/filters.js";
import { go } from "ui/state.js";
import { origin } from "ui/text.js";
import { gradeBadge, plainFields, verdictOf } from "ui/work-order.js";

export const framesOf = (row) => (row.rough ? [row.rough] : row.boxes).map((box) => box.frame);

export function measure(row, name) {
  const mm = row[`${name}_mm`];
  return mm === null ? `${row[`${name}_px`].toFixed(0)} px` : `${mm.toFixed(0)} mm`;
}

export const placeText = (row) => (hasScale ? `${row.chainage_m.toFixed(3)} m` : framesOf(row)[0]);

export const coordinates = (row) =>
  typeof row.latitude === "number" ? `${row.latitude.toFixed(6)}, ${row.longitude.toFixed(6)}` : "";

export function showOnMap(row) {
  go({ at: row.id, open: "" });
  byId("map").scrollIntoView({ block: "center" });
}

function placeCell(row) {
  const names = framesOf(row);
  const link = button(placeText(row), () => showOnMap(row), {
    className: hasScale ? "link short" : "link",
    title: "Show on the map",
  });
  const frame = names[0] + (names.length > 1 ? ` and ${names.length - 1} more` : "");
  const detail = hasScale ? coordinates(row) || frame : `${row.along_px.toFixed(0)} px along`;
  return lines(link, railName(row.rail_number), detail, !hasScale && coordinates(row));
}

export const columns = [
  { title: "No.", cell: (row) => row.id, by: (row) => row.id },
  { title: "Severity", cell: gradeBadge, by: (row) => row.grade.rank },
  {
    title: "Class",
    cell: (row) => lines(row.label, row.code && `code ${row.code}`, origin(row)),
    by: (row) => row.label,
  },
  { title: "Place", cell: placeCell, by: placeOf },
  {
    title: "Length",
    cell: (row) => measure(row, "length"),
    by: (row) => row.length_px,
    className: "short",
  },
  {
    title: "Width",
    cell: (row) => measure(row, "width"),
    by: (row) => row.width_px,
    className: "short",
  },
  {
    title: "Confidence",
    cell: (row) => row.score?.toFixed(2),
    by: (row) => row.score ?? 1,
    className: "minor",
  },
];

const rails = run.rails.map(({ number }) => [
  railName(number),
  (row) => row.rail_number === number,
]);
const withUnit = (value) => `${value} ${unit}`;

export const filters = [
  {
    key: "class",
    title: "Class",
    choices: [
      ["Defects", (row) => row.defect],
      ["Other marks", (row) => !row.defect],
      ["All", everything],
      ...classes.map((name) => [name, (row) => row.label === name]),
    ],
  },
  gradeFilter("Severity", grades),
  ...(rails.length
    ? [{ key: "rail", title: "Rail", choices: [["All", everything], ...rails] }]
    : []),
  reviewFilter,
  scoreFilter,
  searchFilter("No., place or frame", (row) => [row.code, placeText(row), ...framesOf(row)]),
  { key: "from", title: "From", test: (row, from) => placeOf(row) >= from, describe: withUnit },
  { key: "to", title: "To", test: (row, to) => placeOf(row) <= to, describe: withUnit },
];

export const csv = {
  ...plainFields("id", "label", "code"),
  severity: (row) => (row.grade.pinned ? row.grade.name : row.severity),
  verdict: verdictOf,
  line: () => run.survey.line,
  rail: (row) => railName(row.rail_number) || run.survey.rail,
  ...plainFields("chainage_m", "latitude", "longitude", "length_mm", "width_mm", "across_mm"),
  ...plainFields("along_px", "length_px", "width_px", "across_px", "score"),
  frame: (row) => framesOf(row)[0],
  note: origin,
};
