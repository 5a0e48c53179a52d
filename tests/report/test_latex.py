from railzoo.core.comparison import Comparison, Cost, Difference, Entry, Outcome, Scores
from railzoo.report.latex import write_latex


def test_rows_hold_the_figures_and_names_stay_text(tmp_path):
    def outcome(value, **more):
        return Outcome(scores={"clean": Scores({"mAP50": value}, {})}, **more)

    gain = {"mAP50": Difference(0.2, -0.05, 0.4)}
    entries = [
        Entry("base", [outcome(0.5, undertrained=True)], Cost(10, 2_000_000, 1, 8)),
        Entry(r"[a_b] \input{x} 5%", [outcome(0.6), outcome(0.8)], differences=gain),
    ]
    comparison = Comparison(data="d&d", split="test", flags=[], entries=entries, reference="base")
    write_latex(comparison, tmp_path / "table.tex")
    text = (tmp_path / "table.tex").read_text()
    assert r"base$^\dagger$ & 0.500 & reference & 10.0 & 2.00 \\" in text
    assert (
        r"{[}a\_b] \textbackslash{}input\{x\} 5\% & 0.700 $\pm$ 0.141 & "
        r"$+0.200$ ($-0.050$ to $+0.400$) & -- & -- \\"
    ) in text
    assert r"The test split of d\&d." in text
