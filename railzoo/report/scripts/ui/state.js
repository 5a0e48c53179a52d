// What the page shows lives in its address, so Back, reload and a copied link all restore it.

const listeners = [];
const read = () => Object.fromEntries(new URLSearchParams(location.hash.slice(1)));

export let state = read();

function changed() {
  state = read();
  for (const listener of listeners) listener();
}

/** Change some values; an empty one is dropped. With `replace`, Back does not stop at the old. */
export function go(changes, { replace = false } = {}) {
  const kept = Object.entries({ ...state, ...changes }).filter(([, value]) => value || value === 0);
  history[replace ? "replaceState" : "pushState"](null, "", `#${new URLSearchParams(kept)}`);
  changed();
}

export const onStateChange = (listener) => listeners.push(listener);

addEventListener("popstate", changed);

// A link within the page adds its values to the state, and may name an element to scroll to.
addEventListener("click", (event) => {
  const link = event.target.closest?.('a[href^="#"]');
  if (!link) return;
  event.preventDefault();
  const values = link.getAttribute("href").slice(1); // a link in a picture has no `hash`
  if (values) go(Object.fromEntries(new URLSearchParams(values)));
  document.getElementById(link.dataset.scroll)?.scrollIntoView();
});
