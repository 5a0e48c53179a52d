// Geometry of [x0, y0, x1, y1] boxes.

export const sizeOf = ([x0, y0, x1, y1]) => [x1 - x0, y1 - y0];

export const centreOf = ([x0, y0, x1, y1]) => [(x0 + x1) / 2, (y0 + y1) / 2];

export const area = ([x0, y0, x1, y1]) => Math.max(0, x1 - x0) * Math.max(0, y1 - y0);

export const padded = ([x0, y0, x1, y1], x, y = x) => [x0 - x, y0 - y, x1 + x, y1 + y];

export const intersection = (a, b) => a.map((side, n) => (n < 2 ? Math.max : Math.min)(side, b[n]));

export const union = (boxes) =>
  [0, 1, 2, 3].map((n) => (n < 2 ? Math.min : Math.max)(...boxes.map((box) => box[n])));

export function iou(a, b) {
  const shared = area(intersection(a, b));
  return shared / (area(a) + area(b) - shared || 1);
}

/** The box that lies in `to` as `box` lies in `from`. */
export const carried = (box, from, to) =>
  box.map(
    (side, n) => to[n % 2] + ((side - from[n % 2]) * sizeOf(to)[n % 2]) / sizeOf(from)[n % 2],
  );
