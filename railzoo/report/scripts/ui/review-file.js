// review.json: the record of a review, which `railzoo review` turns into labels.
import { iou } from "ui/boxes.js";
import { download, say } from "ui/dom.js";
import { count, counted } from "ui/text.js";

const FORMAT = 1;
const SAME_BOX = 0.9; // IoU

export function saveReview(review) {
  const { job, rows } = review;
  const findings = rows.map(({ id, verdict, label, was, added, boxes, record }) => ({
    id: typeof id === "number" ? id : 0,
    ...{ verdict, label, was, added, boxes },
    ...{ time: record?.time, kept: record?.kept, facts: record?.facts },
  }));
  const content = { format: FORMAT, job: job.name, findings };
  const text = JSON.stringify({ ...content, ...job.forTraining(rows) });
  download("review.json", "application/json", text);
  review.unsaved = false;
  const given = rows.filter((row) => row.verdict).length;
  say(`Saved ${counted(given, "verdict")}. “railzoo review” turns the file into training labels.`);
}

/** Add a file's verdicts to ours. None replaces a later one. */
export async function openReview(review, file) {
  let records;
  try {
    records = recordsIn(JSON.parse(await file.text()), review.job);
  } catch {
    say(`${file.name} is not a review of this inspection.`);
    return;
  }
  const older = records.length - review.merge(records);
  const left = older
    ? ` For ${count(older)}, this page had the same or a later one, and kept it.`
    : "";
  say(`Opened ${counted(records.length, "verdict")}.${left}`);
}

function recordsIn(stored, job) {
  const findings = stored.job ? stored.findings : withFingerprints(stored.findings, job);
  const ours = findings.filter(job.owns);
  if (stored.format !== FORMAT || !ours.length) throw new Error("another inspection");
  const records = ours.filter((finding) => finding.verdict || finding.time);
  if (!records.every(isWhole)) throw new Error("damaged");
  return records.map(({ id, ...record }) => ({ time: 0, ...record }));
}

const isWhole = ({ verdict, label, boxes, added, facts }) =>
  facts &&
  [null, "accepted", "rejected"].includes(verdict) &&
  typeof label === "string" &&
  (added || boxes.length) &&
  boxes.every((box) => box.xyxy.length === 4);

/** A review from railzoo 0.2 names frames but not their content, so its boxes must be ours. */
function withFingerprints(findings, job) {
  const onFrame = new Map(job.findings.map((finding) => [finding.boxes[0].frame, []]));
  for (const finding of job.findings) onFrame.get(finding.boxes[0].frame).push(finding);
  return findings.flatMap(({ verdict, label, boxes: [box] }) => {
    const fit = (finding) => iou(finding.boxes[0].xyxy, box.xyxy);
    const [same] = (onFrame.get(box.frame) ?? []).toSorted((a, b) => fit(b) - fit(a));
    if (!same || fit(same) < SAME_BOX) return [];
    return { verdict, label, was: same.was, boxes: same.boxes, facts: job.factsOf(same) };
  });
}
