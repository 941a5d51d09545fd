"""The page that `summarize` writes."""

from collections.abc import Sequence
from pathlib import Path

from mm_leafdisease.tool.report.figures import SVG
from mm_leafdisease.tool.report.page import data_uri, render
from mm_leafdisease.tool.trial.plots import PARTIAL
from mm_leafdisease.tool.trial.summary import TrialSummary, measure_title, of_measure


def write_trial_page(path: Path, summary: TrialSummary, plots: Sequence[bytes]) -> None:
    analyses = sorted(
        summary.anova, key=lambda anova: (anova["measure"], anova["date"]) != summary.main_measure
    )
    sections = [
        {
            "title": measure_title(anova["measure"], anova["date"]),
            "rows": of_measure(summary.treatments, anova["measure"], anova["date"]),
            "anova": anova,
        }
        for anova in analyses
    ]
    render(
        "trial.html",
        path,
        summary=summary,
        sections=sections,
        plots=[data_uri(plot, SVG) for plot in plots],
        blocks=len({plot.block for plot in summary.design.plots} - {""}),
        keeps_partial=PARTIAL in summary.rules.keep,
    )
