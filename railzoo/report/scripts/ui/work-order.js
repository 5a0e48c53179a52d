// The chosen findings for those who do the work: on paper, and as CSV.
import { badge, byId, download, element, fill, lines } from "ui/dom.js";
import { cells } from "ui/table.js";
import { capitalised, counted } from "ui/text.js";

const FORMULA = /^ *[=+\-@\t\r]/;

export const verdictOf = (row) => row.verdict ?? "not reviewed";

export const gradeBadge = (row) =>
  row.verdict === "rejected" ? badge("plain", "rejected") : badge(row.grade.tone, row.grade.name);

/** Fill the section that only print shows, with every one of `rows`. */
export function drawWorkOrder(rows, columns, choice) {
  const all = [
    ...columns,
    { title: "Verdict", cell: (row) => lines(capitalised(verdictOf(row))) },
    { title: "Done", cell: () => element("span", { className: "tick" }) },
  ];
  const head = element(
    "tr",
    {},
    all.map(({ title }) => element("th", {}, title)),
  );
  // In the table's head, so that every sheet says what it is a list of.
  const about = [document.title, choice, `Printed ${new Date().toLocaleString("sv")}`].join(" · ");
  const whose = element(
    "tr",
    {},
    element("th", { className: "whose", colSpan: all.length }, about),
  );
  const body = rows.map((row) => element("tr", { className: row.verdict ?? "" }, cells(row, all)));
  fill(
    byId("work-order"),
    element("h2", {}, `Work order: ${counted(rows.length, "finding")}`),
    element(
      "table",
      { className: "list" },
      element("thead", {}, whose, head),
      element("tbody", {}, body),
    ),
  );
}

function csvCell(value) {
  if (typeof value !== "string") return value ?? "";
  return `"${(FORMULA.test(value) ? `'${value}` : value).replaceAll('"', '""')}"`;
}

/** `fields` maps each heading to a function of the row. Excel needs the byte order mark. */
export function saveCsv(rows, fields) {
  const values = rows.map((row) => Object.values(fields).map((field) => csvCell(field(row))));
  const text = [Object.keys(fields), ...values].map((line) => `${line.join(",")}\r\n`).join("");
  download("work-order.csv", "text/csv", `\ufeff${text}`);
}

/** CSV fields that are plain properties of a row. */
export const plainFields = (...names) =>
  Object.fromEntries(names.map((name) => [name, (row) => row[name]]));
