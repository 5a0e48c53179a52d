// Verdicts on findings. The browser keeps them between visits; the saved file is the record.
function reviewOf(run, say) {
  const identity = (finding) => JSON.stringify([finding.id, finding.boxes.map((box) => [box.frame, box.xyxy])]);
  const key = ["railzoo", run.model.sha256, run.seconds, run.frames, run.findings.length].join(" ");
  let verdicts = {}, unsaved = false;
  try { verdicts = JSON.parse(localStorage.getItem(key)) ?? {}; } catch { /* storage is off */ }
  addEventListener("beforeunload", (event) => unsaved && event.preventDefault());
  const of = (finding) => verdicts[finding.id] ?? { verdict: null, label: finding.label };

  function keep() {
    try { localStorage.setItem(key, JSON.stringify(verdicts)); } catch { /* storage is off */ }
  }

  function controls(finding) {
    const host = element("div", { className: "verdict" });
    const set = (verdict, label) => {
      verdicts[finding.id] = { verdict, label };
      unsaved = true;
      keep();
      host.replaceWith(controls(finding));
    };
    const { verdict, label } = of(finding);
    const button = (text, mine) => element("button", {
      ariaPressed: String(verdict === mine), onclick: () => set(verdict === mine ? null : mine, label),
    }, text);
    const classes = run.model.classes.map((name) => new Option(name, name, false, name === label));
    const onchange = (event) => set("accepted", event.target.value);
    host.append(button("Accept", "accepted"), button("Reject", "rejected"),
      element("select", { ariaLabel: "Relabel", onchange }, ...classes));
    return host;
  }

  function save() {
    const findings = run.findings.map((finding) => ({ id: finding.id, ...of(finding), boxes: finding.boxes }));
    const text = JSON.stringify({ format: REVIEW_FORMAT, classes: run.model.classes, findings });
    const href = URL.createObjectURL(new Blob([text], { type: "application/json" }));
    element("a", { href, download: "review.json" }).click();
    unsaved = false;
    say(`Saved ${findings.filter((f) => f.verdict).length} verdicts. "railzoo review" turns the file into labels.`);
  }

  async function open(file) {
    const mine = new Set(run.findings.map(identity));
    try {
      const stored = JSON.parse(await file.text());
      if (stored.format !== REVIEW_FORMAT || !stored.findings.every((f) => mine.has(identity(f)))) throw new Error();
      const given = stored.findings.filter((f) => f.verdict);
      for (const { id, verdict, label } of given) verdicts[id] = { verdict, label };
      keep();
      say(`Opened ${given.length} verdicts.`);
    } catch {
      say(`${file.name} is not a review of this inspection.`);
    }
  }
  return { of, controls, save, open };
}
