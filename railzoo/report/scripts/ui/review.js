// The findings as the review leaves them.
//
// A verdict belongs to a box on a frame's content, not to a finding's number or chainage, so it
// outlasts another inspection of the same frames. Of two verdicts on one thing, the later holds.
import { iou } from "ui/boxes.js";
import { Store } from "ui/store.js";
import { baseName } from "ui/text.js";

const SAME_THING = 0.6; // IoU

export const frameKey = (box) => `${box.fingerprint}/${baseName(box.frame)}`;

/** Of a finding or a record. `was` is what the model called it. */
const keyOf = ({ added, boxes, was }) => added ?? `${frameKey(boxes[0])}/${boxes[0].xyxy}/${was}`;

const overlap = (ours, theirs) =>
  ours.boxes.some((a) =>
    theirs.boxes.some((b) => frameKey(a) === frameKey(b) && iou(a.xyxy, b.xyxy) >= SAME_THING),
  );

export class Review {
  /** Every finding, the reviewer's own too, with its `verdict`, `label`, `grade` and `record`. */
  rows = [];
  /** Whether there are verdicts that no saved file holds. */
  unsaved = false;
  #undo = [];

  constructor(job, onChange) {
    this.job = job;
    this.onChange = onChange;
    this.findings = new Map(job.findings.map((finding) => [keyOf(finding), finding]));
    this.store = new Store(() => this.#changed());
    this.#apply();
  }

  /** A null verdict clears it. That is recorded too, or an older file would bring it back. */
  set(row, verdict, label = row.label) {
    this.#undo.push(row);
    this.#write(row, verdict, label);
  }

  /** Record what the model missed. `finding` has a label, boxes, and the job's facts. */
  add(finding) {
    const added = `${Date.now()}/${Math.random().toString(36).slice(2)}`;
    this.set({ ...finding, added, was: finding.label, verdict: null }, "accepted");
  }

  /** Take back the last verdict, and return its row. */
  undo() {
    const row = this.#undo.pop();
    if (row) this.#write(row, row.verdict, row.label);
    return row;
  }

  /** Take the records that are later than ours on the same thing, and return how many. */
  merge(records) {
    const later = records.filter(
      (record) => record.time > (this.store.records.get(keyOf(record))?.time ?? -1),
    );
    for (const record of later) this.store.put(keyOf(record), record);
    this.#changed();
    return later.length;
  }

  #write(row, verdict, label) {
    const { added, was, boxes } = row;
    const earlier = this.rows.find((each) => keyOf(each) === keyOf(row))?.record;
    const time = Math.max(Date.now(), (earlier?.time ?? 0) + 1); // another device's clock may lead
    const facts = this.job.factsOf(row);
    // A finding that the model no longer gives stays in the list once it has been touched there.
    const kept = !this.findings.has(keyOf(row));
    this.store.put(keyOf(row), { verdict, label, time, was, added, kept, boxes, facts });
    this.unsaved = true;
    this.#changed();
  }

  #changed() {
    this.#apply();
    this.onChange();
  }

  #apply() {
    const loose = [...this.store.records]
      .filter(([key, record]) => !this.findings.has(key) && this.job.owns(record))
      .map(([, record]) => record);
    const onFrame = new Map();
    for (const record of loose.filter((each) => !each.added)) {
      for (const key of record.boxes.map(frameKey)) {
        onFrame.set(key, [...(onFrame.get(key) ?? []), record]);
      }
    }
    const unmatched = new Set(loose);
    this.rows = [...this.findings].map(([key, finding]) => {
      // To reject a mark as dirt says nothing of it as a defect; to accept it names the thing.
      const near = (onFrame.size ? finding.boxes : [])
        .flatMap((box) => onFrame.get(frameKey(box)) ?? [])
        .filter((r) => (r.was === finding.was || r.verdict === "accepted") && overlap(finding, r));
      for (const record of near) unmatched.delete(record);
      const records = [this.store.records.get(key), ...near].filter(Boolean);
      return this.#row(finding, records.sort((a, b) => b.time - a.time)[0]);
    });
    this.rows.push(...this.#reviewersOwn([...unmatched]));
  }

  /** Rows for what a person added, or accepted before the model stopped finding it. */
  #reviewersOwn(records) {
    return records
      .filter(({ verdict, kept }) => verdict === "accepted" || (verdict && kept))
      .sort((a, b) => keyOf(a).localeCompare(keyOf(b)))
      .flatMap((record, n) => {
        const { added, was } = record;
        const finding = this.job.revive(record);
        return finding ? this.#row({ ...finding, id: `M${n + 1}`, added, was }, record) : [];
      });
  }

  #row(finding, record) {
    const verdict = record?.verdict ?? null;
    const label = verdict ? record.label : finding.label;
    return { ...finding, ...this.job.graded(finding, label, verdict), label, verdict, record };
  }
}
