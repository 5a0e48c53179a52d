// One finding in the viewer.
import { coordinates, framesOf, measure, placeText, showOnMap } from "rail/columns.js";
import { laidOut, outlineOthers, piecesOf, whyNoPicture } from "rail/evidence.js";
import { markMissed } from "rail/missed.js";
import { hasScale, railName } from "rail/run.js";
import { sizeOf } from "ui/boxes.js";
import { button, element, facts } from "ui/dom.js";
import { picture } from "ui/picture.js";
import { go, state } from "ui/state.js";
import { capitalised, origin } from "ui/text.js";
import { gradeBadge, verdictOf } from "ui/work-order.js";

const ZOOMS = [
  ["Fit", ""],
  ["Real pixels", "1"],
  ["× 3", "3"],
];

function stage(row, pieces, rows) {
  if (!pieces.length) return whyNoPicture(row);
  const { shapes, images, extent } = laidOut(pieces);
  const rest = rows.filter((each) => each !== row);
  const others = outlineOthers(rest, pieces, images, { linked: true });
  const whole = picture(extent, row.label, shapes);
  if (Number(state.zoom) > 0) {
    const [width, height] = sizeOf(extent).map((side) => `${side * state.zoom}px`);
    Object.assign(whole.style, { width, height });
  }
  const zooms = ZOOMS.map(([text, zoom]) =>
    button(text, () => go({ zoom }, { replace: true }), {
      ariaPressed: String((state.zoom ?? "") === zoom),
    }),
  );
  const toggle = () => go({ frame: !state.frame && "whole" }, { replace: true });
  const wider =
    pieces.some(({ raw }) => raw) &&
    button("Whole frame", toggle, { ariaPressed: String("frame" in state) });
  const dashed = others ? " Dashed boxes are other findings." : "";
  const note = element("small", {}, `Brightened, and scanned from left to right.${dashed}`);
  return [
    element("div", { className: "zoomed" }, whole),
    element("div", { className: "actions" }, zooms, wider, note),
  ];
}

export function viewer(bench) {
  const row = bench.current;
  if (!(row && state.open)) return null;
  const pieces = piecesOf(row).map((piece) => ({
    ...piece,
    at: (state.frame && piece.raw) || piece.at,
  }));
  const side = [
    element("p", {}, gradeBadge(row)),
    facts([
      ["Chainage", hasScale && placeText(row)],
      ["Rail", railName(row.rail_number)],
      ["Position", coordinates(row)],
      ["Length", measure(row, "length")],
      ["Width", measure(row, "width")],
      ["Off centre", measure(row, "across")],
      ["Code", row.code],
      ["Confidence", row.score?.toFixed(2)],
      ["Frames", framesOf(row).join(", ")],
      ["Verdict", [verdictOf(row), origin(row)].filter(Boolean).join(", ")],
    ]),
    bench.controls(row),
    row.verdict && button("Clear the verdict", () => bench.decide(row, null)),
    button("Show on the map", () => showOnMap(row)),
    pieces.length > 0 && button("Mark a missed defect here", () => markMissed(bench, pieces)),
  ];
  const title = `No. ${row.id}: ${capitalised(row.label)} at ${placeText(row)}`;
  return { title, side, stage: stage(row, pieces, bench.review.rows), ...bench.stepping() };
}
