// The tiles that count findings by grade, and what is left to review.
import { button, byId, element, fill } from "ui/dom.js";
import { cleared } from "ui/filters.js";
import { go, state } from "ui/state.js";
import { capitalised, count } from "ui/text.js";

export const tileButton = (tone, number, name, onclick, properties) =>
  button([element("b", {}, count(number)), " ", element("span", {}, name)], onclick, {
    className: `tile ${number ? tone : "plain"}`,
    ...properties,
  });

/** A tile is a filter too: it shows just the findings that it counts, and again shows them all. */
export function summaryTiles(rows, { grades, filters }) {
  const tile = (tone, number, name, key, value) => {
    const pressed = state[key] === value;
    const choice = pressed ? {} : { [key]: value, class: "All" };
    const choose = () => go({ ...cleared(filters), ...choice });
    return tileButton(tone, number, name, choose, { ariaPressed: String(pressed) });
  };
  const standing = rows.filter((row) => row.verdict !== "rejected");
  const byGrade = grades.map((grade) => {
    const number = standing.filter((row) => row.grade === grade).length;
    const name = grade.plural ?? capitalised(grade.name);
    return (number || !grade.rare) && tile(grade.tone, number, name, "grade", grade.name);
  });
  const left = rows.filter((row) => !row.verdict).length;
  return [
    ...byGrade.filter(Boolean),
    tile("accent", left, `To review, of ${count(rows.length)}`, "review", "To do"),
  ];
}

const NAMED_PLACES = 6;

/** Say, above all else, that findings of the worst grade stand, and where. */
export function drawAlarm(rows, { grades, alarm }) {
  const worst = rows.filter((row) => row.grade === grades[0] && row.verdict !== "rejected");
  const places = [...new Set(worst.map(alarm.place))];
  const more =
    places.length > NAMED_PLACES ? `; and ${count(places.length - NAMED_PLACES)} more` : "";
  const where = ` ${places.slice(0, NAMED_PLACES).join("; ")}${more}.`;
  byId("alarm").hidden = !worst.length;
  fill(byId("alarm"), element("b", {}, alarm.title(worst.length)), where);
}
