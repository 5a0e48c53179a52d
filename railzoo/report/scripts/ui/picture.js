// Pictures are SVG, so one JPEG serves as thumbnail, close-up and print, with crisp marks on it.
import { sizeOf } from "ui/boxes.js";
import { element, shape } from "ui/dom.js";

export function placed(box) {
  const [width, height] = sizeOf(box);
  return { x: box[0], y: box[1], width, height };
}

export const photo = (href, box) => shape("image", { href, ...placed(box) });

export const outline = (box, tone, title) =>
  shape("rect", { class: `mark ${tone}`, ...placed(box) }, title && shape("title", {}, title));

/** Show the `view` box of the given shapes, as large as fits. */
export function picture(view, label, ...shapes) {
  const area = placed(view);
  const viewBox = Object.values(area).join(" ");
  const clipped = shape("svg", { viewBox, ...area }, ...shapes);
  return shape("svg", { class: "picture", viewBox, role: "img", "aria-label": label }, clipped);
}

export const noPicture = (why) => element("div", { className: "picture none" }, why);
