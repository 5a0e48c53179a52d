// Numbers and names as people read them.

export const count = (number) => number.toLocaleString("en");

export const counted = (number, noun) => `${count(number)} ${noun}${number === 1 ? "" : "s"}`;

export const capitalised = (text) => text.charAt(0).toUpperCase() + text.slice(1);

/** For searching: people write a wagon's number with any spaces and hyphens. */
export const bare = (text) => `${text ?? ""}`.replace(/[\s-]/g, "").toLowerCase();

export const baseName = (frame) => String(frame).split("/").at(-1);

/** Where a finding came from, if not from the model as it stands. */
export function origin(row) {
  if (row.added) return "added in review";
  if (row.score === undefined) return "accepted in an earlier inspection";
  return row.label === row.was ? "" : `found as ${row.was}`;
}
