// Giving verdicts: by button, and by key.
import { button, byId, element } from "ui/dom.js";

/** Accept, reject and relabel. `decide(verdict, label)` is the same however often it is called. */
export function verdictControls(row, labels, decide) {
  const choice = (text, verdict, className) =>
    // The second click of a double click would land on whichever finding came next.
    button(text, (event) => event.detail > 1 || decide(verdict, row.label), {
      className,
      ariaPressed: String(row.verdict === verdict),
    });
  const names = [...new Set([...labels, row.label])];
  const options = names.map((name) => new Option(name, name, false, name === row.label));
  const onchange = (event) => decide("accepted", event.target.value);
  return element(
    "div",
    { className: "verdict" },
    choice("Accept", "accepted", "good"),
    choice("Reject", "rejected", "plain"),
    element("select", { ariaLabel: "Relabel", onchange }, options),
  );
}

/** `actions` maps a key to a function. Keys rest while the user types or fills in a form. */
export function onKeys(actions) {
  addEventListener("keydown", (event) => {
    const action = actions[event.key.length === 1 ? event.key.toLowerCase() : event.key];
    const typing = event.target.closest("input, select") || byId("missed")?.open;
    const pressing = event.key === "Enter" && event.target.closest("button, a, summary");
    if (!action || typing || pressing || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    if (!event.repeat || "jk".includes(event.key)) action(); // a held key gives one verdict
  });
}
