// A sortable table that draws one page at a time.
//
// A column has a `title` and `cell(row)`. With `by(row)` it can be sorted. Its `className` may be
// `minor`, to give way on a narrow screen, or `short`, to stay on one line.
import { button, element, fill } from "ui/dom.js";
import { go, state } from "ui/state.js";
import { count } from "ui/text.js";

export const PAGE = 25;
const collator = new Intl.Collator("en", { numeric: true });

const compare = (a, b) =>
  typeof a === "number" && typeof b === "number" ? a - b : collator.compare(a ?? "", b ?? "");

/** The column that the state sorts by, if any. */
export const sortColumn = (columns) => columns.find(({ title, by }) => by && title === state.sort);

/** Worst first, or by the chosen column. Rows of a `pinned` grade lead in any order. */
export function sorted(rows, columns, tieBreak) {
  const by = sortColumn(columns)?.by ?? ((row) => row.grade.rank);
  const sign = state.reverse ? -1 : 1;
  const pinned = (row) => Number(Boolean(row.grade.pinned));
  return rows.toSorted(
    (a, b) => pinned(b) - pinned(a) || sign * compare(by(a), by(b)) || tieBreak(a, b),
  );
}

const classOf = (column) => column.className ?? "";

export const cells = (row, columns) =>
  columns.map((column) => element("td", { className: classOf(column) }, column.cell(row)));

function heading(column) {
  const className = classOf(column);
  if (!column.by) return element("th", { className }, column.title);
  const active = state.sort === column.title;
  const ariaSort = active ? (state.reverse ? "descending" : "ascending") : null;
  const sort = () => go({ sort: column.title, reverse: active && !state.reverse && 1, page: "" });
  return element("th", { className, ariaSort }, button(column.title, sort));
}

function pager(host, page, total) {
  const end = Math.min(total, page * PAGE);
  const turn = (text, to, disabled) => {
    const onclick = () => {
      go({ page: to });
      host.scrollIntoView();
    };
    return total > PAGE && button(text, onclick, { disabled });
  };
  return element(
    "div",
    { className: "pager" },
    `${count((page - 1) * PAGE + 1)} to ${count(end)} of ${count(total)}`,
    turn("Previous", page - 1, page === 1),
    turn("Next", page + 1, end === total),
  );
}

export function drawTable(host, rows, columns, onOpen) {
  const page = Math.min(
    Math.max(Number.parseInt(state.page, 10) || 1, 1),
    Math.ceil(rows.length / PAGE),
  );
  const line = (row) => {
    const onclick = (event) => event.target.closest("button, select, a") || onOpen(row);
    const ariaCurrent = String(row.id) === state.at ? "true" : null;
    return element(
      "tr",
      { className: row.verdict ?? "", ariaCurrent, onclick },
      cells(row, columns),
    );
  };
  const head = element("thead", {}, element("tr", {}, columns.map(heading)));
  const body = element("tbody", {}, rows.slice((page - 1) * PAGE, page * PAGE).map(line));
  fill(host, element("table", { className: "list" }, head, body), pager(host, page, rows.length));
}
