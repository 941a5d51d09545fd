"""The page that `summarize` writes."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from mm_leafdisease.tool.report.figures import SVG
from mm_leafdisease.tool.report.page import data_uri, render
from mm_leafdisease.tool.trial import findings
from mm_leafdisease.tool.trial.dates import When
from mm_leafdisease.tool.trial.plots import PARTIAL, REASONS, Record
from mm_leafdisease.tool.trial.summary import TrialSummary, measure_title, of_measure
from mm_leafdisease.tool.trial.treatments import COMPARISON, is_replicated, shown_direction

_ESTIMATES = "difference", "percent_control"


def write_trial_page(
    path: Path, summary: TrialSummary, *, tables: Sequence[Path], plots: Mapping[str, bytes]
) -> None:
    """The page holds the `tables` and `plots` too, so that it can be sent alone."""
    analyses = sorted(
        summary.anova, key=lambda anova: (anova["measure"], anova["date"]) != summary.main_measure
    )
    sections = [
        {
            "title": measure_title(anova["measure"], anova["date"]),
            "rows": _rows(summary, anova["measure"], anova["date"]),
            "anova": anova,
        }
        for anova in analyses
    ]
    render(
        "trial.html",
        path,
        summary=summary,
        findings=findings,
        sections=sections,
        reasons=REASONS,
        plots={name: data_uri(plot, SVG) for name, plot in plots.items()},
        tables={table.name: data_uri(table.read_bytes(), "text/csv") for table in tables},
        blocks=len({plot.block for plot in summary.design.plots} - {""}),
        keeps_partial=PARTIAL in summary.rules.keep,
    )


def _rows(summary: TrialSummary, measure: str, when: When | None) -> list[Record]:
    """A row for each treatment, or one for each way where there is no single figure."""
    ways = summary.ways(measure, when)
    rows = []
    for settled in of_measure(summary.treatments, measure, when):
        for way, by_name in list(ways.items())[: 2 if settled["note"] else 1]:
            row = by_name[settled["treatment"]]
            control = row if summary.control is None else by_name[summary.control]
            if not is_replicated(row, control):
                row = row | {key: None for key in COMPARISON if key not in _ESTIMATES}
            title = settled["note"] and findings.WAYS[way]
            rows.append(row | {"way": title, "shown": shown_direction(row, control)})
    return rows
