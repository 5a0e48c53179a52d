// Users' text only ever reaches the page through append(), so it stays text.
function element(tag, properties = {}, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}

// A sortable table that draws one page at a time. A column has a title, and value(row) to sort
// by, cell(row) to show, or both. Returns the function that gives it rows.
function pagedTable(host, columns, whenEmpty) {
  const PAGE = 50, collator = new Intl.Collator("en", { numeric: true });
  let rows = [], page = 0, sorted = null, sign = 1;

  function order(a, b) {
    const [x, y] = [sorted.value(a) ?? "", sorted.value(b) ?? ""];
    return sign * (typeof x === "number" && typeof y === "number" ? x - y : collator.compare(x, y));
  }

  function heading(column) {
    if (!column.value) return element("th", {}, column.title);
    const onclick = () => {
      sign = sorted === column ? -sign : 1;
      sorted = column;
      show(rows);
    };
    const ariaSort = sorted === column ? (sign > 0 ? "ascending" : "descending") : null;
    return element("th", { ariaSort }, element("button", { onclick }, column.title));
  }

  function pager() {
    const turn = (text, step, disabled) =>
      element("button", { disabled, onclick: () => { page += step; draw(); } }, text);
    const end = Math.min(rows.length, (page + 1) * PAGE);
    const buttons = rows.length > PAGE ? [turn("Previous", -1, !page), turn("Next", 1, end === rows.length)] : [];
    return element("div", { className: "pager" }, `${page * PAGE + 1} to ${end} of ${rows.length}`, ...buttons);
  }

  function draw() {
    if (!rows.length) return host.replaceChildren(element("p", {}, whenEmpty));
    const lines = rows.slice(page * PAGE, (page + 1) * PAGE).map((row) =>
      element("tr", {}, ...columns.map((column) => element("td", {}, (column.cell ?? column.value)(row) ?? ""))));
    const head = element("thead", {}, element("tr", {}, ...columns.map(heading)));
    host.replaceChildren(pager(), element("table", {}, head, element("tbody", {}, ...lines)));
    if (rows.length > PAGE) host.append(pager());
  }

  function show(given) {
    rows = sorted ? [...given].sort(order) : given;
    page = 0;
    draw();
  }
  return show;
}
