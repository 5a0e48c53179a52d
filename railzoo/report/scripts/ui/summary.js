// The tiles that count findings by grade, and what is left to review.
import { button, element } from "ui/dom.js";
import { cleared } from "ui/filters.js";
import { go, state } from "ui/state.js";
import { capitalised, count } from "ui/text.js";

/** A tile is a filter too: it shows just the findings that it counts, and again shows them all. */
export function summaryTiles(rows, { grades, filters }) {
  const tile = (tone, number, name, key, value) => {
    const pressed = state[key] === value;
    const choice = pressed ? {} : { [key]: value, class: "All" };
    return button(
      [element("b", {}, count(number)), " ", element("span", {}, name)],
      () => go({ ...cleared(filters), ...choice }),
      { className: `tile ${number ? tone : "plain"}`, ariaPressed: String(pressed) },
    );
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
