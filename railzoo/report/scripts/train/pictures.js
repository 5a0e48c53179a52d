// A bogie with its parts marked, and close-ups of it.
import { findingSpot, surroundings } from "train/peers.js";
import { contentOf, partName } from "train/run.js";
import { area, carried, intersection, padded, sizeOf } from "ui/boxes.js";
import { shape } from "ui/dom.js";
import { outline, photo, picture } from "ui/picture.js";

function photoOf({ bogie, view }) {
  const image = photo(contentOf(bogie, view).href, view.at);
  if (view.gain > 1) image.style.filter = `brightness(${view.gain})`;
  return image;
}

export function closeUp(spot, tone) {
  const view = intersection(surroundings(spot), spot.view.at);
  const label = `Close-up of bogie ${spot.bogie.number}`;
  return picture(
    area(view) ? view : spot.view.at,
    label,
    photoOf(spot),
    outline(padded(spot.xyxy, 2), tone),
  );
}

export const thumbnail = (row) =>
  closeUp(findingSpot(row), row.verdict === "rejected" ? "plain" : "found");

/** The whole bogie. Each part is a link that selects it, the small ones on top of the large. */
export function markedBogie(spot, { states, standing }) {
  const { bogie, view } = spot;
  const link = (href, mark) => shape("a", { href, tabindex: -1 }, mark);
  const parts = bogie.parts
    .toSorted((a, b) => area(view.slots[b.slot]) - area(view.slots[a.slot]))
    .map((part) => {
      const { tone, name } = states.get(part);
      const mark = outline(
        view.slots[part.slot],
        part === spot.part ? `${tone} chosen` : tone,
        `${partName(part)}: ${name}`,
      );
      return link(`#bogie=${bogie.number}&part=${part.slot}&open=`, mark);
    });
  const objects = standing
    .filter((row) => row.slot === null)
    .map((row) => {
      const box = carried(row.xyxy, bogie.views[row.view].extent, view.extent);
      return link(`#at=${row.id}&open=1&bogie=&part=`, outline(box, row.grade.tone, row.label));
    });
  const [length, height] = sizeOf(view.extent);
  const around = intersection(padded(view.extent, 0.04 * length, 0.15 * height), view.at);
  return picture(around, `Bogie ${bogie.number}`, photoOf(spot), parts, objects);
}
