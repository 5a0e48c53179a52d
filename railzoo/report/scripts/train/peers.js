// A place on a bogie, and the same place on a like bogie where all is sound.
//
// A spot is {bogie, view, xyxy}, with the `part` if it is one. Without `xyxy` it is the whole bogie.
import { bogieOf } from "train/run.js";
import { area, carried, centreOf, intersection, padded, sizeOf } from "ui/boxes.js";

const TOUCHED = 0.2; // of the smaller of two boxes

/** The view that shows most of `boxIn(view)`, and of those the nearest to its middle. */
function bestSpot(bogie, boxIn) {
  const merit = (view) => {
    const box = boxIn(view);
    const offCentre = Math.abs(centreOf(box)[0] / view.at[2] - 0.5);
    return area(intersection(box, view.at)) / area(box) - offCentre / 100;
  };
  const view = bogie.views.reduce((a, b) => (merit(b) > merit(a) ? b : a));
  return { bogie, view, xyxy: boxIn(view) };
}

export const wholeSpot = (bogie) => ({ bogie, view: bogie.views[0] });

export const partSpot = (bogie, part) => ({
  ...bestSpot(bogie, (view) => view.slots[part.slot]),
  part,
});

export function findingSpot(row) {
  const bogie = bogieOf(row);
  const part = bogie.parts.find(({ slot }) => slot === row.slot);
  return { bogie, view: bogie.views[row.view], xyxy: row.xyxy, part };
}

/** What is around a spot, in the shape of a close-up. */
export function surroundings({ view, xyxy }) {
  const [width, height] = sizeOf(xyxy);
  const tall = 1.3 * Math.max(height, width / 1.5, sizeOf(view.extent)[1] / 3);
  return padded(xyxy, (1.5 * tall - width) / 2, (tall - height) / 2);
}

function sameSpot(spot, bogie) {
  if (!spot.xyxy) return wholeSpot(bogie);
  if (!spot.part)
    return bestSpot(bogie, (view) => carried(spot.xyxy, spot.view.extent, view.extent));
  const part = bogie.parts.find((p) => p.name === spot.part.name && p.number === spot.part.number);
  return part && partSpot(bogie, part);
}

function isSound(spot, { states, standing }) {
  if (!spot.xyxy) return true;
  const touches = (a, b) => area(intersection(a, b)) > TOUCHED * Math.min(area(a), area(b));
  const here = (row) => carried(row.xyxy, spot.bogie.views[row.view].extent, spot.view.extent);
  if (standing.some((row) => touches(here(row), surroundings(spot)))) return false;
  const under = spot.part
    ? [spot.part]
    : spot.bogie.parts.filter((p) => touches(spot.view.slots[p.slot], spot.xyxy));
  return under.every((part) => states.get(part).name === "sound");
}

/** The spot on the most alike bogie that is sound there, with that bogie's `condition`; or null. */
export function peerOf(spot, conditions) {
  const own = spot.bogie;
  const faulty = new Set(conditions[own.number - 1].standing.map(({ slot }) => slot));
  // Each consideration outweighs all those after it.
  const unlikeness = ({ bogie, rows, standing, worst }) =>
    32000 * standing.some(({ slot }) => faulty.has(slot)) +
    16000 * (standing.length > 0) +
    8000 * (rows.length > 0) + // what was taken for a fault is a poor example, even if it is none
    4000 * (bogie.facing !== own.facing) +
    2000 * (worst.name !== "sound") +
    Math.abs(bogie.number - own.number);
  const alike = conditions.filter(({ bogie }) => bogie !== own && bogie.type === own.type);
  for (const condition of alike.sort((a, b) => unlikeness(a) - unlikeness(b))) {
    const same = sameSpot(spot, condition.bogie);
    if (same && isSound(same, condition)) return { ...same, condition };
  }
  return null;
}
