// The examination that this page reports.
import { embedded } from "ui/dom.js";
import { capitalised } from "ui/text.js";

export const run = embedded("run");

export const bogieOf = (row) => run.bogies[row.bogie - 1];

/** A view's JPEG and outlines, which are only read when they are needed. */
export const contentOf = (bogie, view) =>
  embedded(`view-${bogie.number}-${bogie.views.indexOf(view)}`);

export const partName = ({ name, number }) => `${capitalised(name)} ${number}`;

export const vehicleName = ({ vehicle, vehicle_id }) =>
  `Vehicle ${vehicle}${vehicle_id ? `, ${vehicle_id}` : ""}`;

export const axleNames = ({ axles }) => `axles ${axles.join(", ")}`;

/** A video's frames have numbers, and a folder's have names. */
export const frameName = ({ frame }) => (typeof frame === "number" ? `frame ${frame}` : frame);

/** By the clock if the pass has one, and otherwise into the video. */
export const timeOf = ({ time, seconds }) =>
  time ? time.slice(11, 19) : `${seconds.toFixed(1)} s`;

/** The chance that a part is sound, in per cent. Nothing is certain enough for 100. */
export const percent = ({ bpas }) => (bpas === null ? "?" : Math.min(Math.floor(100 * bpas), 99));
