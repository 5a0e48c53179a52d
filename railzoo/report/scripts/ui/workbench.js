// The list of findings with its filters, review, viewer and work order, for any job.
//
// A job gives:
//   name, owns(record)  which job, and whether a verdict is on the frames that were inspected
//   findings            each with `id`, `label`, `was`, `score`, and `boxes` with fingerprints
//   grades              how pressing a finding can be, worst first: {name, tone, rank}
//   alarm               {title(count), place(row)}, for findings of the worst grade
//   graded(finding, label, verdict)   its `grade`, and whatever else follows from a verdict
//   labelsFor(row)      what it can be relabelled as
//   factsOf(row), revive(record)      what to store of a finding, and the finding from that
//   forTraining(rows)   more keys for review.json
//   filters, columns, tieBreak, csv, thumbnail(row)   the list
//   viewer(bench)       the dialog's content, if the state opens it
//   draw(bench)         the job's own parts of the page
import { onKeys, verdictControls } from "ui/controls.js";
import { button, byId, fill, lines, say } from "ui/dom.js";
import { chosen, cleared, described, filterBar } from "ui/filters.js";
import { Review } from "ui/review.js";
import { openReview, saveReview } from "ui/review-file.js";
import { go, onStateChange, state } from "ui/state.js";
import { drawAlarm, summaryTiles } from "ui/summary.js";
import { PAGE, pagedTable, sortColumn, sorted } from "ui/table.js";
import { capitalised, count } from "ui/text.js";
import { showViewer } from "ui/viewer.js";
import { drawWorkOrder, saveCsv } from "ui/work-order.js";

export class Workbench {
  /** The rows that the filters choose, in the list's order. */
  list = [];
  /** Rows as they were before their menu relabelled them, by id. See `#onScreen`. */
  #held = new Map();

  constructor(job) {
    this.job = job;
    this.review = new Review(job, () => this.draw());
    this.columns = [{ title: "Picture", cell: job.thumbnail }, ...job.columns];
    const verdicts = {
      title: "Review",
      cell: (row) => lines(this.controls(row), row.leaving && "Moved to another list"),
    };
    this.drawTable = pagedTable(byId("findings"), [...this.columns, verdicts], (row) =>
      this.open(row),
    );
    this.syncFilters = filterBar(byId("filters"), job.filters);
    onStateChange(() => {
      this.#held.clear();
      this.draw();
    });
    this.#connectButtons();
    this.#connectKeys();
    this.draw();
  }

  /** The row that keys act on. */
  get current() {
    return this.review.rows.find((row) => String(row.id) === state.at);
  }

  draw() {
    const { job, review } = this;
    this.list = this.#listOf(review.rows);
    this.syncFilters();
    fill(byId("counts"), summaryTiles(review.rows, job));
    drawAlarm(review.rows, job);
    byId("no-storage").hidden = !review.store.failed;
    byId("clear").hidden = !job.filters.some(({ key }) => key in state);
    const left = this.list.filter((row) => !row.verdict).length;
    byId("left").textContent = `${count(this.list.length)} listed, ${count(left)} to review`;
    this.drawTable(
      this.#onScreen(),
      review.rows.length ? "No finding fits these filters." : "Nothing was found.",
    );
    job.draw(this);
    showViewer(job.viewer(this));
  }

  #listOf(rows) {
    return sorted(chosen(rows, this.job.filters), this.columns, this.job.tieBreak);
  }

  /** A relabelled row keeps its place, or the Accept that often follows would fall on another. */
  #onScreen() {
    if (!this.#held.size) return this.list;
    const { rows } = this.review;
    const [now, listed] = [new Map(rows.map((row) => [row.id, row])), new Set(this.list)];
    return this.#listOf(rows.map((row) => this.#held.get(row.id) ?? row))
      .map(({ id }) => now.get(id))
      .map((row) => (listed.has(row) ? row : { ...row, leaving: true }));
  }

  controls(row) {
    const decide = (verdict, label) => {
      if (label !== row.label) this.#held.set(row.id, this.#held.get(row.id) ?? row);
      else if (this.#held.delete(row.id)) this.draw();
      this.decide(row, verdict, label);
    };
    return verdictControls(row, this.job.labelsFor(row), decide);
  }

  decide(row, verdict, label = row.label) {
    if (row.verdict === verdict && row.label === label) return;
    this.review.set(row, verdict, label);
    const what = verdict === "accepted" ? `accepted as ${label}` : (verdict ?? "is to do again");
    say(
      `No. ${row.id} ${what}.`,
      button("Undo", () => this.undo()),
    );
  }

  undo() {
    const row = this.review.undo();
    say(row ? "The last verdict was taken back." : "There is no verdict to take back.");
    if (row?.id) this.moveTo(row);
  }

  open(row) {
    go({ at: row.id, open: 1, bogie: "", part: "" });
  }

  moveTo(row) {
    const index = this.list.findIndex(({ id }) => id === row.id);
    const page = index < 0 ? state.page : Math.floor(index / PAGE) + 1;
    const open = (state.open || state.bogie) && 1;
    go({ at: row.id, page, open, bogie: "", part: "" }, { replace: true });
    document.querySelector("tr[aria-current]")?.scrollIntoView({ block: "nearest" });
  }

  /** The `note`, `previous` and `next` of the viewer, for the current row. */
  stepping() {
    const index = this.#index();
    const to = (row) => row && (() => this.moveTo(row));
    const place =
      index < 0 ? "Not in the list" : `${count(index + 1)} of ${count(this.list.length)}`;
    const note = `${place} · ${count(this.list.filter((row) => !row.verdict).length)} to review`;
    // A row that its verdict took off the list leaves its place to the next.
    const after = index < 0 ? this.#lastIndex : index + 1;
    return { note, previous: to(this.list[this.#lastIndex - 1]), next: to(this.list[after]) };
  }

  #lastIndex = 0;

  #index() {
    const index = this.list.findIndex((row) => String(row.id) === state.at);
    if (index >= 0) this.#lastIndex = index;
    return index;
  }

  #nextToDo() {
    const index = this.#index();
    const around = [...this.list.slice(index + 1), ...this.list.slice(0, Math.max(index, 0))];
    return around.find((row) => !row.verdict);
  }

  #connectKeys() {
    const toNext = (next = this.#nextToDo()) =>
      next ? this.moveTo(next) : say("Nothing else in this list is left to review.");
    // With no row in sight, a key only picks one: no verdict falls on a finding that was not seen.
    const decide = (verdict, labelOf) => () => {
      const [row, next] = [this.current, this.#nextToDo()];
      const inSight = state.open || document.querySelector("tr[aria-current]");
      if (!(row && inSight) || state.bogie) return toNext();
      if (!labelOf(row)) return;
      this.decide(row, verdict, labelOf(row));
      if (next) this.moveTo(next);
    };
    const relabel = (n) => [n, decide("accepted", (row) => this.job.labelsFor(row)[n - 1])];
    const step = (way) => () => (this.job.viewer(this) ?? this.stepping())[way]?.();
    onKeys({
      a: decide("accepted", (row) => row.label),
      r: decide("rejected", (row) => row.label),
      ...Object.fromEntries([1, 2, 3, 4, 5, 6, 7, 8, 9].map(relabel)),
      n: () => toNext(),
      u: () => this.undo(),
      j: step("next"),
      k: step("previous"),
      Enter: () => this.current && this.open(this.current),
      "/": () => byId("filter-search").focus(),
    });
  }

  #connectButtons() {
    const { job, review } = this;
    byId("clear").onclick = () => go(cleared(job.filters));
    byId("csv").onclick = () => saveCsv(this.list, job.csv);
    byId("print").onclick = () => print();
    byId("save").onclick = () => saveReview(review);
    byId("open").onclick = () => byId("review-file").click();
    byId("review-file").onchange = async ({ target }) => {
      if (target.files.length) await openReview(review, target.files[0]);
      target.value = "";
    };
    addEventListener("beforeprint", () => {
      const order = sortColumn(this.columns)?.title ?? "worst first";
      const choice = `${described(job.filters)} · Order: ${capitalised(order)}`;
      drawWorkOrder(this.list, this.columns, choice);
    });
    addEventListener("afterprint", () => fill(byId("work-order")));
    addEventListener("beforeunload", (event) => review.unsaved && event.preventDefault());
  }
}
