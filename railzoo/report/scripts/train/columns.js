// What the list, its filters and the CSV file say of a finding.
import { grades } from "train/findings.js";
import { axleNames, bogieOf, partName, run, timeOf, vehicleName } from "train/run.js";
import { element, lines } from "ui/dom.js";
import { everything, gradeFilter, reviewFilter, scoreFilter, searchFilter } from "ui/filters.js";
import { capitalised, origin } from "ui/text.js";
import { gradeBadge, plainFields, verdictOf } from "ui/work-order.js";

export const faultName = (row) =>
  row.part_number
    ? `${partName({ name: row.part, number: row.part_number })}: ${row.label}`
    : capitalised(row.label);

const vehicleCell = ({ vehicle, vehicle_id }) =>
  element(
    "span",
    {},
    `Vehicle ${vehicle}`,
    vehicle_id && [", ", element("b", { className: "short" }, vehicle_id)],
  );

export const columns = [
  { title: "No.", cell: (row) => row.id, by: (row) => row.id },
  { title: "Action", cell: gradeBadge, by: (row) => row.grade.rank },
  { title: "Fault", cell: (row) => lines(faultName(row), origin(row)), by: faultName },
  {
    title: "Place",
    cell: (row) => lines(vehicleCell(row), `bogie ${row.bogie}, ${axleNames(bogieOf(row))}`),
    by: (row) => row.bogie,
  },
  { title: "Time", cell: timeOf, by: (row) => row.seconds, className: "short" },
  {
    title: "Confidence",
    cell: (row) => row.score?.toFixed(2),
    by: (row) => row.score ?? 1,
    className: "minor",
  },
];

export const filters = [
  gradeFilter("Action", grades),
  {
    key: "class",
    title: "Fault",
    choices: [
      ["All", everything],
      ...run.faults.map((name) => [name, (row) => row.label === name]),
    ],
  },
  reviewFilter,
  scoreFilter,
  searchFilter("Vehicle, part or fault", (row) => [
    vehicleName(row),
    `bogie ${row.bogie}`,
    faultName(row),
  ]),
];

export const csv = {
  ...plainFields("id", "action", "label", "part", "part_number"),
  verdict: verdictOf,
  ...plainFields("vehicle", "vehicle_id", "bogie"),
  axles: (row) => bogieOf(row).axles.join(" "),
  side: () => run.train.side_seen,
  ...plainFields("time", "seconds", "score"),
  source: () => run.source,
  frame: (row) => row.boxes[0].frame,
  note: origin,
};
