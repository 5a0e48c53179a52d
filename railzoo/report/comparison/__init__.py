"""A comparison as Markdown, CSV, HTML and plots."""

from railzoo.report.comparison.figures import FIGURES, summary
from railzoo.report.comparison.outputs import write_comparison
from railzoo.report.comparison.tables import flat_table

__all__ = ["FIGURES", "flat_table", "summary", "write_comparison"]
