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

/** Returns the function that draws a page of rows. Unchanged rows stay, as pictures are costly. */
export function pagedTable(host, columns, onOpen) {
  const [head, body, foot] = [element("tr"), element("tbody"), element("div")];
  const table = element("table", { className: "list" }, element("thead", {}, head), body);
  host.append(table, foot);
  let drawn = new Map();
  const keyOf = (row) => JSON.stringify([row.id, row.record?.time, row.leaving]);
  const lineOf = (row) => {
    const onclick = (event) => event.target.closest("button, select, a") || onOpen(row);
    const className = row.leaving ? "leaving" : (row.verdict ?? "");
    return element("tr", { className, onclick }, cells(row, columns));
  };

  return (rows, whenEmpty) => {
    const last = Math.ceil(rows.length / PAGE);
    const page = Math.max(Math.min(Number.parseInt(state.page, 10) || 1, last), 1);
    const shown = rows.slice((page - 1) * PAGE, page * PAGE);
    drawn = new Map(shown.map((row) => [keyOf(row), drawn.get(keyOf(row)) ?? lineOf(row)]));
    const lines = [...drawn.values()];
    for (const line of [...body.rows].filter((each) => !lines.includes(each))) line.remove();
    for (const [n, line] of lines.entries()) {
      line.ariaCurrent = String(shown[n].id) === state.at ? "true" : null;
      if (body.rows[n] !== line) body.insertBefore(line, body.rows[n] ?? null);
    }
    table.hidden = !rows.length;
    fill(head, columns.map(heading));
    fill(
      foot,
      rows.length
        ? pager(host, page, rows.length)
        : element("p", { className: "empty" }, whenEmpty),
    );
  };
}
