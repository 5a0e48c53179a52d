// The dialog that shows one thing large.
import { button, byId, element, fill } from "ui/dom.js";
import { go } from "ui/state.js";

const dialog = byId("viewer");
const close = () => go({ open: "", bogie: "", part: "", among: "" });

dialog.addEventListener("cancel", (event) => {
  event.preventDefault();
  close();
});

/**
 * Show `content`, or close the dialog if there is none.
 *
 * It has a `title`, a `note` beside it, a `stage` and a `side`, and the functions `previous`
 * and `next` where there is one.
 */
export function showViewer(content) {
  if (!content) {
    dialog.close();
    document.body.append(byId("message"));
    return;
  }
  const { title, note, stage, side, previous, next } = content;
  fill(
    dialog.querySelector("header"),
    element("h2", {}, title),
    element("p", { className: "hint" }, note),
    button("Previous", previous, { disabled: !previous }),
    button("Next", next, { disabled: !next }),
    button("Close", close),
  );
  fill(dialog.querySelector(".stage"), stage);
  fill(dialog.querySelector("aside"), side);
  if (!dialog.open) dialog.showModal();
  dialog.append(byId("message"));
  dialog.focus();
}
