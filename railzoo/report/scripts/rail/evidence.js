// A finding's pieces, end to end, with the rail running from left to right as it was scanned.
//
// A piece shows the box `at` of a `frame`, with a mark at `xyxy`. Its JPEG, `href`, is that box,
// brightened; or else it is the box `raw`, as the camera gave it.
import { frameNamed } from "rail/run.js";
import { area, intersection, padded, sizeOf, union } from "ui/boxes.js";
import { embedded, shape } from "ui/dom.js";
import { noPicture, outline, photo, picture, placed } from "ui/picture.js";

const [GAMMA, HEADROOM] = [0.7, 1.3];

export function piecesOf(row) {
  if (row.piece)
    return [{ ...row.piece, frame: frameNamed(row.boxes[0].frame), xyxy: row.boxes[0].xyxy }];
  return row.boxes.flatMap((box, n) => {
    const piece = embedded(`piece-${row.id}-${n}`);
    if (!piece) return [];
    const { href } = piece.href ? piece : embedded(`piece-${piece.sharing}`);
    return { ...piece, href, frame: frameNamed(box.frame), xyxy: box.xyxy };
  });
}

let filterCount = 0;

/** The curve of `_brightened_jpeg`, as a filter. Its region also crops the JPEG. */
function brightened({ frame, href, at, raw }) {
  if (!raw) return photo(href, at);
  const id = `brighten-${filterCount++}`;
  const amplitude = (255 / Math.min(HEADROOM * frame.highlight || 255, 255)) ** GAMMA;
  const curves = [..."RGB"].map((channel) =>
    shape(`feFunc${channel}`, { type: "gamma", amplitude, exponent: GAMMA }),
  );
  const region = {
    id,
    filterUnits: "userSpaceOnUse",
    "color-interpolation-filters": "sRGB",
    ...placed(at),
  };
  const image = photo(href, raw);
  image.setAttribute("filter", `url(#${id})`);
  return [shape("filter", region, shape("feComponentTransfer", {}, curves)), image];
}

/** The shapes of `pieces`, with and without the mark; their `extent`, and that of the mark. */
export function laidOut(pieces) {
  const matrixOf = ({ startPx, lengthPx, sideways, flipped }) =>
    new DOMMatrix()
      .translate(startPx - pieces[0].frame.startPx + (flipped ? lengthPx : 0))
      .rotate((sideways ? 0 : -90) + (flipped ? 180 : 0));
  const turned = (frame, [x0, y0, x1, y1]) => {
    const corners = [new DOMPoint(x0, y0), new DOMPoint(x1, y1)];
    return union(
      corners.map((each) => each.matrixTransform(matrixOf(frame))).map(({ x, y }) => [x, y, x, y]),
    );
  };
  const images = pieces.map((piece) =>
    shape("g", { transform: matrixOf(piece.frame) }, brightened(piece)),
  );
  const marked = union(pieces.map(({ frame, xyxy, at }) => turned(frame, xyxy ?? at)));
  const shapes = [...images.toReversed(), outline(padded(marked, 3), "found")];
  return {
    shapes,
    images,
    marked,
    extent: union(pieces.map(({ frame, at }) => turned(frame, at))),
  };
}

/** Outline those of `rows` that show on the pieces' `images`, as links if asked. Returns how many. */
export function outlineOthers(rows, pieces, images, { linked = false } = {}) {
  const shown = pieces.flatMap(({ frame, at }, n) =>
    rows.flatMap(({ id, label, verdict, boxes }) =>
      boxes
        .filter((box) => box.frame === frame.frame && area(intersection(box.xyxy, at)))
        .map(({ xyxy }) => {
          const title = shape("title", {}, `No. ${id}: ${label}, ${verdict ?? "not reviewed"}`);
          const mark = shape("rect", { class: `other ${verdict ?? ""}`, ...placed(xyxy) }, title);
          return images[n].appendChild(linked ? shape("a", { href: `#at=${id}` }, mark) : mark);
        }),
    ),
  );
  return shown.length;
}

export const whyNoPicture = (row) =>
  noPicture(typeof row.id === "number" ? "Frame no longer readable" : "No picture");

export function thumbnail(row) {
  const pieces = piecesOf(row);
  if (!pieces.length) return whyNoPicture(row);
  const { shapes, marked, extent } = laidOut(pieces);
  const [length, width] = sizeOf(marked);
  const height = 1.25 * Math.max(width, length / 1.6, 80);
  const view = padded(marked, (1.6 * height - length) / 2, (height - width) / 2);
  return picture(intersection(view, extent), row.label, shapes);
}
