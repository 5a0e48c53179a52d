// The rail report.
import { columns, csv, filters, placeText } from "rail/columns.js";
import { viewer } from "rail/detail.js";
import { thumbnail } from "rail/evidence.js";
import * as model from "rail/findings.js";
import { connectMap, drawMap } from "rail/map.js";
import { markMissed } from "rail/missed.js";
import { byId } from "ui/dom.js";
import { counted } from "ui/text.js";
import { Workbench } from "ui/workbench.js";

const bench = new Workbench({
  ...model,
  ...{ name: "rail", columns, csv, filters, thumbnail, viewer },
  labelsFor: () => model.classes,
  alarm: { title: (count) => `${counted(count, "rail break")}:`, place: placeText },
  tieBreak: (a, b) => b.length_px - a.length_px,
  draw: drawMap,
});
connectMap(bench);
byId("mark").onclick = () => markMissed(bench);
