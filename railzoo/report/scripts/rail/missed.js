// Marking a defect that the model missed: by a box on a picture, or by its place.
import { laidOut, outlineOthers } from "rail/evidence.js";
import { classes } from "rail/findings.js";
import { pieceAround, pieceFromFile } from "rail/frame-file.js";
import { boxOn, frames, fromRail, hasScale, railName, run, toRail } from "rail/run.js";
import { area, centreOf, intersection, union } from "ui/boxes.js";
import { byId, fill, say } from "ui/dom.js";
import { outline, picture } from "ui/picture.js";

const dialog = byId("missed");
const form = dialog.querySelector("form");
const complain = (text) => fill(form.querySelector("[role=alert]"), text);
let drawn = null; // {piece, xyxy}

function canvasOf(pieces, rows) {
  const { images, extent } = laidOut(pieces);
  outlineOthers(rows, pieces, images);
  const whole = picture(extent, "Drag a box around the defect", images);
  let start = null;
  const pointOn = (n, { clientX, clientY }) => {
    const { x, y } = new DOMPoint(clientX, clientY).matrixTransform(
      images[n].getScreenCTM().inverse(),
    );
    return [x, y, x, y].map(Math.round);
  };
  whole.onpointerdown = (event) => {
    const n = images.indexOf(event.target.parentNode);
    start = n < 0 ? null : { n, point: pointOn(n, event) };
    whole.setPointerCapture(event.pointerId);
  };
  whole.onpointermove = (event) => {
    if (!start) return;
    const piece = pieces[start.n];
    const xyxy = intersection(union([start.point, pointOn(start.n, event)]), piece.at);
    drawn = area(xyxy) ? { piece, xyxy } : null;
    whole.querySelector(".mark")?.remove();
    if (drawn) images[start.n].append(outline(xyxy, "found"));
  };
  whole.onpointerup = () => {
    start = null;
  };
  return whole;
}

function showPieces(pieces, rows) {
  drawn = null;
  complain("");
  fill(byId("missed-picture"), pieces.length > 0 && canvasOf(pieces, rows));
  byId("missed-drag").hidden = !pieces.length;
  Object.assign(byId("missed-place"), { hidden: pieces.length > 0, disabled: pieces.length > 0 });
}

async function fromDrawing() {
  if (!drawn) throw new Error("Drag a box around the defect first.");
  const { piece, xyxy } = drawn;
  const [across] = centreOf(toRail(piece.frame, xyxy));
  const away = piece.frame.heads.map((head) =>
    head ? Math.abs(across - (head[0] + head[1]) / 2) : Infinity,
  );
  const rail_number = Math.max(away.indexOf(Math.min(...away)), 0) + 1;
  return { boxes: [boxOn(piece.frame, xyxy)], rail_number, piece: await pieceAround(piece, xyxy) };
}

function fromPlace({ place, length_, width, rail }) {
  const at = place.valueAsNumber;
  const rowIn = (frame) => (hasScale ? (at - frame.startM) / frame.mPerPx : at - frame.startPx);
  const frame = frames.find((each) => rowIn(each) >= 0 && rowIn(each) <= each.lengthPx);
  if (!frame) throw new Error("No frame of this run shows that place.");
  const rail_number = Number(rail.value || 1);
  const [left, right] = frame.heads[rail_number - 1] ?? [0, 0];
  const [x, y] = [(left + right) / 2, rowIn(frame)];
  const along = length_.valueAsNumber / (run.survey.mm_per_px_along ?? 1) / 2;
  const across = width.valueAsNumber / (run.survey.mm_per_px_across ?? 1) / 2;
  const xyxy = fromRail(frame, [x - across, y - along, x + across, y + along]);
  return { boxes: [], rail_number, rough: boxOn(frame, xyxy) };
}

/** Open the form, on these pieces if any. */
export function markMissed(bench, pieces = []) {
  const { label, rail, file } = form.elements;
  form.reset();
  fill(
    label,
    classes.map((name) => new Option(name, name)),
  );
  label.value = classes.find((name) => !run.model.not_defects.includes(name));
  fill(
    rail,
    run.rails.map(({ number }) => new Option(railName(number), number)),
  );
  showPieces(pieces, bench.review.rows);
  file.onchange = () =>
    pieceFromFile(file.files[0]).then(
      (piece) => showPieces([piece], bench.review.rows),
      (error) => complain(error.message),
    );
  form.onsubmit = async (event) => {
    event.preventDefault();
    if (event.submitter.disabled) return;
    event.submitter.disabled = true; // a double click adds one defect
    try {
      const finding = byId("missed-place").hidden ? await fromDrawing() : fromPlace(form.elements);
      dialog.close();
      bench.review.add({ ...finding, label: label.value });
      say(`Added to the findings as ${label.value}.`);
    } catch (error) {
      complain(error.message);
    }
    event.submitter.disabled = false;
  };
  byId("missed-cancel").onclick = () => dialog.close();
  dialog.showModal();
}
