// The train report.
import { columns, csv, filters } from "train/columns.js";
import { viewer } from "train/detail.js";
import * as model from "train/findings.js";
import { drawOverview, goToVehicle } from "train/overview.js";
import { thumbnail } from "train/pictures.js";
import { byId } from "ui/dom.js";
import { counted } from "ui/text.js";
import { Workbench } from "ui/workbench.js";

let conditions;

new Workbench({
  ...model,
  ...{ name: "bogie", columns, csv, filters, thumbnail },
  alarm: {
    title: (count) => `${counted(count, "fault")} for immediate action:`,
    place: (row) => `vehicle ${row.vehicle}`,
  },
  tieBreak: (a, b) => a.bogie - b.bogie,
  draw: ({ review }) => {
    conditions = model.conditions(review.rows);
    drawOverview(conditions);
  },
  viewer: (bench) => viewer(bench, conditions),
});

byId("go-to").onsubmit = (event) => {
  event.preventDefault();
  goToVehicle(event.target.elements.vehicle.value, conditions);
};
