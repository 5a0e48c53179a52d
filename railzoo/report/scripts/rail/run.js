// The inspection that this page reports, and where its frames lie.
import { embedded } from "ui/dom.js";
import { frameKey } from "ui/review.js";

export const run = embedded("run");
export const hasScale = run.coverage.inspected_m !== null;
export const unit = hasScale ? "m" : "px";

export const placeOf = (item) => (hasScale ? item.chainage_m : item.along_px);

export const frames = run.placed_frames.map(
  ([
    frame,
    fingerprint,
    startPx,
    lengthPx,
    startM,
    mPerPx,
    sideways,
    heads,
    flipped,
    highlight,
  ]) => {
    return {
      frame,
      fingerprint,
      startPx,
      lengthPx,
      startM,
      mPerPx,
      sideways,
      heads,
      flipped,
      highlight,
    };
  },
);
const byName = new Map(frames.map((frame) => [frame.frame, frame]));
const byContent = new Map(frames.map((frame) => [frameKey(frame), frame]));

export const frameNamed = (name) => byName.get(name);

/** The frame that a stored box was on, if this run has it, under whatever folder. */
export const frameOf = (box) => byContent.get(frameKey(box));

export const boxOn = ({ frame, fingerprint }, xyxy) => ({ frame, xyxy, fingerprint });

const upright = (frame, [x0, y0, x1, y1]) => (frame.sideways ? [y0, x0, y1, x1] : [x0, y0, x1, y1]);

const inOrder = ({ flipped, lengthPx }, [left, top, right, bottom]) =>
  flipped ? [left, lengthPx - bottom, right, lengthPx - top] : [left, top, right, bottom];

/** A frame's box as [left, start, right, end]: across the rail, and along it in the run's order. */
export const toRail = (frame, xyxy) => inOrder(frame, upright(frame, xyxy));

export const fromRail = (frame, box) => upright(frame, inOrder(frame, box));

/** Empty if the frames show only one. */
export function railName(number) {
  const rail = run.rails.find((each) => each.number === number);
  return rail ? `rail ${number} (${rail.side})` : "";
}
