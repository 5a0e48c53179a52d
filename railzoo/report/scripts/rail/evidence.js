// A finding's pieces, end to end, with the rail running from left to right as it was scanned.
//
// A piece is part of one frame at its real pixels: {frame, href, at}, and the `xyxy` of the mark on it.
import { frameNamed } from "rail/run.js";
import { intersection, padded, sizeOf, union } from "ui/boxes.js";
import { embedded, shape } from "ui/dom.js";
import { noPicture, outline, photo, picture } from "ui/picture.js";

export function piecesOf(row) {
  if (row.piece)
    return [{ ...row.piece, frame: frameNamed(row.boxes[0].frame), xyxy: row.boxes[0].xyxy }];
  return row.boxes.flatMap((box, n) => {
    const piece = embedded(`piece-${row.id}-${n}`);
    return piece ? { ...piece, frame: frameNamed(box.frame), xyxy: box.xyxy } : [];
  });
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
  const images = pieces.map(({ frame, href, at }) =>
    shape("g", { transform: matrixOf(frame) }, photo(href, at)),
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
