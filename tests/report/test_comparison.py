import re
from pathlib import Path

import pytest
from matplotlib.figure import Figure

from railzoo.core.comparison import Comparison, Cost, Difference, Entry, Outcome, Scores
from railzoo.report.comparison import write_comparison
from railzoo.report.comparison.answer import picks
from railzoo.report.comparison.plots import plot_noise, plot_speed
from railzoo.report.comparison.tables import tables
from tests.report.pages import needs_poppler, tablet_is_slow


def entry(name, map50, fps, behind=None, mfi=0.2, **outcome):
    """`behind` is the interval of its difference from the reference."""
    figures = {"mAP50": map50, "recall": map50, "mFI": mfi}
    scores = {
        "clean": Scores(figures, {"mAP50": (max(map50 - 0.1, 0), map50 + 0.1)}),
        **{f"{place} 5%": Scores({"mAP50": map50 / 2}, {}) for place in ("frame", "input")},
    }
    differences = {"mAP50": Difference(sum(behind) / 2, *behind)} if behind else {}
    outcomes = [Outcome(scores=scores, **{"start": "random weights"} | outcome)]
    return Entry(name, outcomes, Cost(fps, round(1e8 / fps), 100 / fps, 400 / fps), [], differences)


def compared(*entries):
    flags = ["--max_images", "4800"]
    return Comparison(
        data="rail400", split="test", flags=flags, entries=[*entries], reference="big"
    )


CLEARLY, HARDLY = (-0.08, -0.02), (-0.12, 0.02)


@pytest.mark.parametrize(
    ("entries", "accurate", "fast", "why"),
    [
        (
            [entry("big", 0.7, 5), entry("small", 0.65, 50, CLEARLY)],
            "big",
            "small",
            "clearly ahead",
        ),
        ([entry("big", 0.7, 5), entry("small", 0.65, 50, HARDLY)], None, "small", "cannot tell"),
        ([entry("big", 0.7, 5), entry("small", 0.65, 50)], None, "small", "cannot tell"),
        ([entry("big", 0.7, 5), entry("blind", 0, 99, found_nothing=True)], "big", "big", "only"),
        (
            [entry("big", 0.7, 5), entry("small", 0.3, 50, CLEARLY, undertrained=True)],
            *("big", "big", "may catch up"),
        ),
        (
            [entry("big", 0.7, 5, undertrained=True), entry("small", 0.3, 50, undertrained=True)],
            *(None, None, "still gaining"),
        ),
        ([entry("blind", 0, 99, found_nothing=True)], None, None, "No model found anything"),
        ([Entry("bad", [Outcome(error="no")])], None, None, "Every model failed"),
    ],
)
def test_a_model_is_picked_only_if_the_figures_allow(entries, accurate, fast, why):
    for_accuracy, for_speed = picks(compared(*entries))
    assert (for_accuracy.model, for_speed.model) == (accurate, fast)
    assert why in for_accuracy.why


def test_the_answer_says_when_the_terms_were_unequal():
    loaded, blind = entry("big", 0.7, 5, origin="loaded"), entry("blind", 0, 99, found_nothing=True)
    why = picks(compared(loaded, blind))[0].why
    assert "big was trained elsewhere" in why
    assert "blind found nothing, and may only need more training" in why
    assert picks(compared(loaded))[0].why.endswith("mAP50 0.700.")


def test_the_only_model_that_found_anything_is_best_only_where_it_is():
    comparison = compared(entry("big", 0.7, 5), entry("blind", 0, 99, found_nothing=True))
    best = {
        (column.title, row[0].text)
        for table in tables(comparison)
        for row in table.rows
        for column, cell in zip(table.columns, row, strict=True)
        if cell.best and column.title in ("mAP50", "FPS")
    }
    assert best == {("mAP50", "big")}


@pytest.fixture(scope="module")
def written(tmp_path_factory):
    comparison = compared(
        entry("big", 0.7, 5, mfi=0.3, images_seen=4800),
        entry(
            "small", 0.65, 50, CLEARLY, origin="loaded", start="its checkpoint", images_seen=90000
        ),
        entry("blind", 0, 99, mfi=0, found_nothing=True, undertrained=True),
    )
    return write_comparison(comparison, tmp_path_factory.mktemp("comparison"))


def test_the_page_opens_with_the_answer_and_marks_the_best(visit, written):
    report = visit(written)
    assert report.locator("main > :first-child b").all_text_contents() == ["big", "small"]
    accuracy = report.locator("table").first
    assert [text.split()[0] for text in accuracy.locator(".best").all_text_contents()] == [
        "0.700", "0.700", "0.200"
    ]  # fmt: skip
    _, loaded, blind = (row.inner_text() for row in accuracy.locator("tbody tr").all())
    assert "elsewhere, 90,000 images" in loaded
    assert "found nothing" in blind
    assert "undertrained" not in blind
    assert "misnamed. Lower is better." in report.inner_text(".glossary")
    assert report.fits_the_screen


@needs_poppler
@tablet_is_slow
def test_the_print_holds_the_answer_the_last_column_and_the_plots(visit, written, tmp_path):
    sheets, pictures = visit(written).printed(tmp_path)
    assert re.search(r"For accuracy.*big.*State.*found nothing", sheets[0], re.DOTALL)
    assert pictures == 2


def test_plots_have_titles_and_axes_that_do_not_magnify(monkeypatch, tmp_path):
    drawn = []
    monkeypatch.setattr(
        Figure, "savefig", lambda figure, path, **_: (drawn.extend(figure.axes), Path(path).touch())
    )
    close = compared(entry("big", 0.7, 50), entry("small", 0.69, 51))
    plot_speed(close, tmp_path / "speed.png")
    plot_noise(close, tmp_path / "noise.png")
    assert [(ax.get_title()[:8], ax.get_ylim()) for ax in drawn] == [("Accuracy", (0, 1))] * 3
    slowest, fastest = drawn[0].get_xlim()
    assert fastest > 2 * slowest


def test_the_markdown_says_the_same(written):
    text = written.with_suffix(".md").read_text()
    assert text.startswith("# Comparison\n\n**For accuracy: big.**")
    assert "| blind | random weights | 0.000 | 0.000 (0.00 to 0.10) |  |" in text
    assert "| small | **50.0** |" in text
