"""A trial's progress curves, and its treatment means beside their plots."""

import numpy as np
from matplotlib.figure import Figure

from mm_leafdisease.tool.report.figures import COLOURS, GREY, as_svg, plot_style
from mm_leafdisease.tool.trial.dates import days_between
from mm_leafdisease.tool.trial.plots import Record
from mm_leafdisease.tool.trial.summary import TrialSummary, measure_title, of_measure

_MARKERS = "os^Dv<>"
_LABELLED_DATES = 12


@plot_style()
def progress_plot(summary: TrialSummary) -> bytes:
    """Mean severity by date for each treatment, as SVG. Past seven, only the control is named."""
    dates, names = summary.design.dates, summary.design.treatments
    days = np.array([days_between(dates[0], when) for when in dates], float)
    by_date = [of_measure(summary.treatments, "severity_pct", when) for when in dates]
    figure = Figure(figsize=(9, 4.2))
    axes = figure.subplots()
    named = names if len(names) <= len(COLOURS) else [n for n in names if n == summary.control]
    handles = []
    for name, *rows in zip(names, *by_date, strict=True):
        means, margins = _means_and_margins(rows)
        if name not in named:
            axes.plot(days, means, ".-", color=GREY, lw=0.6, ms=3, alpha=0.5)
            continue
        index = named.index(name)
        nudge = (index - (len(named) - 1) / 2) * days[-1] / 150  # so that intervals do not overlap
        bars = axes.errorbar(
            days + nudge,
            means,
            margins,
            fmt=f"{_MARKERS[index]}-",
            color=COLOURS[index],
            elinewidth=0.8,
            zorder=3,
        )
        handles.append(bars.lines[0])
    step = -(-len(dates) // _LABELLED_DATES)
    numbered = isinstance(dates[0], int | float)
    axes.set_xticks(days[::step], list(map(str, dates[::step])))
    if not numbered:
        axes.tick_params("x", labelrotation=30 if len(dates) > 6 else 0)
    axes.set(xlabel="Day" if numbered else "", ylabel="Severity (%), mean and 95% interval")
    axes.set_ylim(0, min(axes.get_ylim()[1], 100))
    if any(named):
        figure.legend(handles, named, loc="outside right upper")
    return as_svg(figure)


@plot_style()
def means_plot(summary: TrialSummary) -> bytes:
    """The main measure: each plot, and each treatment's mean with its interval, as SVG."""
    measure, when = summary.main_measure
    rows = of_measure(summary.treatments, measure, when)
    places = {row["treatment"]: place for place, row in enumerate(rows)}
    plots = summary.audpc if when is None else [r for r in summary.plots if r["date"] == when]
    figure = Figure(figsize=(9, 1.2 + len(rows) * (0.4 if len(rows) < 20 else 0.2)))
    axes = figure.subplots()
    values = np.array([plot[measure] for plot in plots], float)
    heights = [places[plot["treatment"]] + 0.22 for plot in plots]
    axes.scatter(values, heights, 14, GREY, alpha=0.7, lw=0, label="Plots", clip_on=False)
    means, margins = _means_and_margins(rows)
    label = "Mean and 95% interval"
    axes.errorbar(means, range(len(rows)), xerr=margins, fmt="o", color=COLOURS[0], label=label)
    axes.set_yticks(range(len(rows)), [name or "All plots" for name in places])
    axes.set(xlabel=measure_title(measure, when), ylim=(len(rows) - 0.4, -0.6))
    axes.set_xlim(left=0)
    figure.legend(loc="outside upper right", ncols=2)
    return as_svg(figure)


def _means_and_margins(rows: list[Record]) -> tuple[np.ndarray, np.ndarray]:
    means, highs = (np.array([row[key] for row in rows], float) for key in ("mean", "mean_high"))
    return means, highs - means
