// The bar that chooses findings.
//
// A filter has a `key` in the page's state and a `title`. It has `choices` of [name, test], the
// first being the default; or `test(row, value)`, with `input` properties if it has a field.
import { element } from "ui/dom.js";
import { go, state } from "ui/state.js";
import { bare } from "ui/text.js";

export const everything = () => true;

export const reviewFilter = {
  key: "review",
  title: "Review",
  choices: [
    ["Not rejected", (row) => row.verdict !== "rejected"],
    ["To do", (row) => !row.verdict],
    ["Accepted", (row) => row.verdict === "accepted"],
    ["Rejected", (row) => row.verdict === "rejected"],
    ["All", everything],
  ],
};

export const scoreFilter = {
  key: "score",
  title: "Confidence from",
  input: { type: "number", min: 0, max: 1, step: 0.05, placeholder: "0" },
  // A person's word outranks the model's confidence.
  test: (row, least) => row.verdict === "accepted" || (row.score ?? 1) >= Number(least),
};

export const gradeFilter = (title, grades) => ({
  key: "grade",
  title,
  choices: [["All", everything], ...grades.map((g) => [g.name, (row) => row.grade === g])],
});

export const searchFilter = (placeholder, textsOf) => ({
  key: "search",
  title: "Search",
  input: { type: "search", placeholder },
  test: (row, words) => {
    const wanted = bare(words);
    const texts = [`No. ${row.id}`, row.label, row.grade.name, ...textsOf(row)];
    return texts.some((text) => bare(text).includes(wanted));
  },
});

const choiceOf = ({ key, choices }) => choices.find(([name]) => name === state[key]) ?? choices[0];

export function chosen(rows, filters) {
  const tests = filters.map((filter) => {
    const value = state[filter.key];
    if (filter.choices) return choiceOf(filter)[1];
    return value ? (row) => filter.test(row, value) : everything;
  });
  return rows.filter((row) => tests.every((test) => test(row)));
}

/** The filters in force, in words. */
export const described = (filters) =>
  filters
    .map((filter) => [filter, filter.choices ? choiceOf(filter)[0] : state[filter.key]])
    .filter(([, value]) => value)
    .map(([{ title, describe }, value]) => `${title}: ${describe?.(value) ?? value}`)
    .join(" · ");

/** The change of state that resets them all. */
export const cleared = (filters) =>
  Object.fromEntries([...filters.map(({ key }) => key), "page"].map((key) => [key, ""]));

/** Put the fields in `host`, and return the function that sets them from the state. */
export function filterBar(host, filters) {
  const shown = filters.filter((filter) => filter.choices || filter.input);
  const fields = shown.map(({ key, title, choices, input }) => {
    const field = choices
      ? element(
          "select",
          {},
          choices.map(([name]) => new Option(name, name)),
        )
      : element("input", input);
    // One word is one step for Back, not a step for each letter.
    const oninput = () =>
      go({ [key]: field.value, page: "" }, { replace: !choices && key in state });
    Object.assign(field, { id: `filter-${key}`, autocomplete: "off", oninput });
    host.append(element("label", {}, element("span", {}, title), field));
    return field;
  });
  return () => {
    for (const [n, filter] of shown.entries()) {
      const value = filter.choices ? choiceOf(filter)[0] : (state[filter.key] ?? "");
      if (fields[n].value !== value) fields[n].value = value;
    }
  };
}
