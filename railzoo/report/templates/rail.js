const byId = (id) => document.getElementById(id);
const run = JSON.parse(byId("run").textContent), crops = JSON.parse(byId("crops").textContent);
const metres = run.coverage.inspected_m !== null;
const placeOf = (item) => (metres ? item.chainage_m : item.along_px);
const known = (field) => run.findings.some((finding) => finding[field] !== null);
const review = reviewOf(run, (text) => { byId("message").textContent = text; });
const severities = [...new Set(run.survey.severity.map((rule) => rule.name))];
let range = null;

function pictures(finding) {
  const pieces = crops[finding.id - 1].map(([jpeg, [left, top, width, height]]) => {
    const box = element("span");
    Object.assign(box.style, { left: `${left}%`, top: `${top}%`, width: `${width}%`, height: `${height}%` });
    const onclick = (event) => event.currentTarget.classList.toggle("large");
    return element("div", { className: "crop", onclick },
      element("img", { src: `data:image/jpeg;base64,${jpeg}`, alt: finding.label }), box);
  });
  return pieces.length ? element("div", {}, ...pieces) : "frame no longer readable";
}

const plain = (title, field) => ({ title, value: (row) => row[field] });
const number = (title, field, digits) => ({ ...plain(title, field), cell: (row) => row[field]?.toFixed(digits) });
const size = (title, name) =>
  known(`${name}_mm`) ? number(`${title} (mm)`, `${name}_mm`, 0) : number(`${title} (px)`, `${name}_px`, 0);

const showFindings = pagedTable(byId("findings"), [
  { title: "Evidence", cell: pictures },
  plain("No.", "id"),
  metres && number("Chainage (m)", "chainage_m", 3),
  plain("Class", "label"),
  known("code") && plain("Code", "code"),
  known("severity") && { title: "Severity", cell: (f) => f.severity, value: (f) => (f.severity ? severities.indexOf(f.severity) : severities.length) },
  number("Confidence", "score", 2),
  size("Length", "length"), size("Width", "width"), size("Off centre", "across"),
  known("latitude") && { title: "Position", cell: (f) => f.latitude === null ? "" : `${f.latitude.toFixed(6)}, ${f.longitude.toFixed(6)}` },
  { title: "Frame", value: (f) => f.boxes[0].frame + (f.boxes.length > 1 ? ` +${f.boxes.length - 1}` : "") },
  { title: "Review", cell: review.controls },
].filter(Boolean), "No finding fits these filters.");

const drawMap = stripMap(
  byId("map"), metres ? run.coverage.inspected_chainage_m : run.coverage.inspected_px,
  run.not_inspected.map(placeOf).filter(Boolean), metres ? "m" : "px", (chosen) => { range = chosen; refresh(); });

// Each choice is its text and its test.
const choices = {
  class: [
    ["Defects", (f) => f.defect], ["Other marks", (f) => !f.defect], ["All", () => true],
    ...run.model.classes.map((name) => [name, (f) => f.label === name]),
  ],
  severity: [["All", () => true], ...severities.map((name) => [name, (f) => f.severity === name])],
  state: [
    ["All", () => true], ["to do", (f) => !review.of(f).verdict],
    ...["accepted", "rejected"].map((name) => [name, (f) => review.of(f).verdict === name]),
  ],
};

function refresh() {
  const words = byId("search").value.toLowerCase(), least = Number(byId("score").value);
  const tests = Object.entries(choices).map(([id, list]) => list[byId(id).selectedIndex][1]);
  const inRange = run.findings.filter((f) => !range || (placeOf(f) >= range[0] && placeOf(f) <= range[1]));
  showFindings(inRange.filter((f) => f.score >= least && tests.every((test) => test(f)) &&
    [f.code ?? "", ...f.boxes.map((box) => box.frame)].some((text) => text.toLowerCase().includes(words))));
  drawMap(inRange.map((f) => ({ place: placeOf(f), defect: f.defect })), range);
  byId("whole").hidden = !range;
}

for (const [id, list] of Object.entries(choices)) byId(id).append(...list.map(([text]) => new Option(text)));
for (const id of [...Object.keys(choices), "score", "search"]) byId(id).oninput = refresh;
byId("severity").parentElement.hidden = !severities.length;
byId("whole").onclick = () => { range = null; refresh(); };
byId("save").onclick = review.save;
byId("open").onchange = async ({ target }) => { await review.open(target.files[0]); target.value = ""; refresh(); };
refresh();

if (run.not_inspected.length) {
  const end = (title, at) => ({ title, value: (gap) => gap.chainage_m?.[at], cell: (gap) => gap.chainage_m?.[at].toFixed(3) });
  pagedTable(byId("not-inspected"), [
    ...(metres ? [end("From (m)", 0), end("To (m)", 1)] : []), plain("Frame", "frame"), plain("Reason", "reason"),
  ])(run.not_inspected);
}
