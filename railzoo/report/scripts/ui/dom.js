// Building elements. Users' text only reaches the page through append(), so it stays text.

export const byId = (id) => document.getElementById(id);

/** The content of a JSON script element, or null if there is none. */
export const embedded = (id) => JSON.parse(byId(id)?.textContent ?? "null");

const present = (children) => children.flat().filter((child) => child || child === 0);

export function element(tag, properties = {}, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...present(children));
  return node;
}

export function shape(tag, attributes = {}, ...children) {
  const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...present(children));
  return node;
}

export const fill = (host, ...children) => host.replaceChildren(...present(children));

export const button = (text, onclick, properties = {}) =>
  element("button", { type: "button", onclick, ...properties }, text);

export const badge = (tone, text) => element("span", { className: `badge ${tone}` }, text);

/** A table cell's content: a line, and smaller ones under it. */
export const lines = (first, ...rest) => [
  first,
  ...present(rest).map((line) => element("small", {}, line)),
];

/** A list of [name, value] pairs, without those that have no value. */
export const facts = (pairs) =>
  element(
    "dl",
    { className: "pairs" },
    pairs
      .filter(([, value]) => value)
      .flatMap(([name, value]) => [element("dt", {}, name), element("dd", {}, value)]),
  );

export function download(name, type, text) {
  element("a", { href: URL.createObjectURL(new Blob([text], { type })), download: name }).click();
}

let fading;

/** Show a message, with an optional button, at the foot of the page or of the open dialog. */
export function say(...content) {
  const toast = byId("message");
  ([...document.querySelectorAll("dialog[open]")].at(-1) ?? document.body).append(toast);
  fill(toast, ...content);
  clearTimeout(fading);
  fading = setTimeout(() => fill(toast), 8000);
}
