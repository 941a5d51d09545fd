"""A trial's progress curves, and its treatment means beside their plots."""

from collections.abc import Sequence
from textwrap import fill

import numpy as np
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from mm_leafdisease.tool.report.figures import COLOURS, GREY, WIDTH_IN, as_svg, plot_style
from mm_leafdisease.tool.trial.dates import days_between
from mm_leafdisease.tool.trial.findings import UNNAMED, WAYS
from mm_leafdisease.tool.trial.plots import Record
from mm_leafdisease.tool.trial.sensitivity import EVERY, TRUSTED
from mm_leafdisease.tool.trial.summary import TrialSummary, measure_title, of_measure

_MARKERS = "os^Dv<>"
_LABELLED_DATES = 8
_ONE_PLOT = "One plot: error unknown"


@plot_style()
def progress_plot(summary: TrialSummary) -> bytes:
    """Mean severity by date for each treatment, as SVG. Past seven, only the control is named."""
    dates, names = summary.design.dates, summary.design.treatments
    days = np.array([days_between(dates[0], when) for when in dates], float)
    by_date = [summary.ways("severity_pct", when) for when in dates]
    unsettled = {
        r["treatment"] for r in summary.treatments if r["note"] and r["measure"] == "severity_pct"
    }
    figure = Figure(figsize=(WIDTH_IN, 4.2))
    axes = figure.subplots()
    named = names if len(names) <= len(COLOURS) else [n for n in names if n == summary.control]
    legend, keys = [], {}
    for name in names:
        means, margins = _means_and_margins([ways[TRUSTED][name] for ways in by_date])
        if name not in named:
            axes.plot(days, means, ".-", color=GREY, lw=0.6, ms=3, alpha=0.5)
            continue
        index = named.index(name)
        # Nudged, so that intervals do not overlap.
        x, colour = days + (index - (len(named) - 1) / 2) * days[-1] / 100, COLOURS[index]
        marker = _MARKERS[index]
        bars = axes.errorbar(x, means, margins, fmt=f"{marker}-", color=colour, elinewidth=0.8)
        legend.append((name or UNNAMED, bars.lines[0]))
        if (single := np.isnan(margins) & ~np.isnan(means)).any():
            axes.plot(x[single], means[single], marker, color=colour, mfc="white", zorder=3)
            keys[_ONE_PLOT] = Line2D([], [], marker="o", ls="", color=GREY, mfc="white")
        if name in unsettled:
            every, _ = _means_and_margins([ways[EVERY][name] for ways in by_date])
            axes.plot(x, every, "x--", color=colour, lw=1)
            keys[WAYS[EVERY]] = Line2D([], [], marker="x", ls="--", color=GREY)
    step = -(-len(dates) // _LABELLED_DATES)
    numbered = isinstance(dates[0], int | float)
    axes.set_xticks(days[::step], list(map(str, dates[::step])))
    axes.tick_params("x", labelrotation=0 if numbered or len(dates) < 4 else 45)
    axes.set(xlabel="Day" if numbered else "", ylabel="Severity (%), mean and 95% interval")
    axes.set_ylim(0, min(axes.get_ylim()[1], 100))
    if legend := [*legend, *keys.items()]:
        labels, handles = zip(*legend, strict=True)
        figure.legend(handles, labels, loc="outside upper left", ncols=2)
    return as_svg(figure)


@plot_style()
def means_plot(summary: TrialSummary) -> bytes:
    """The main measure: each plot, and each treatment's mean with its interval, as SVG."""
    measure, when = summary.main_measure
    ways, plots = summary.ways(measure, when), summary.main_values
    places = {name: place for place, name in enumerate(summary.design.treatments)}
    figure = Figure(figsize=(WIDTH_IN, 1.6 + len(places) * (0.6 if len(places) < 12 else 0.25)))
    axes = figure.subplots()
    values = np.array([plot[measure] for plot in plots], float)
    heights = [places[plot["treatment"]] + 0.2 for plot in plots]
    axes.scatter(values, heights, 14, GREY, alpha=0.7, lw=0, label="Plots", clip_on=False)
    series = {"Mean and 95% interval": list(ways[TRUSTED].values())}
    settled = of_measure(summary.treatments, measure, when)
    if every := [ways[EVERY][row["treatment"]] for row in settled if row["note"]]:
        series = {WAYS[TRUSTED]: list(ways[TRUSTED].values()), WAYS[EVERY]: every}
    for index, (label, rows) in enumerate(series.items()):
        means, margins = _means_and_margins(rows)
        y, colour = np.array([places[r["treatment"]] - 0.2 * index for r in rows]), COLOURS[index]
        axes.errorbar(means, y, xerr=margins, fmt=_MARKERS[index], color=colour, label=label)
        # An unknown error has no bound, and must not look like a small one.
        for place in np.flatnonzero(np.isnan(margins) & ~np.isnan(means)):
            axes.axhline(y[place], color=colour, ls=":", lw=1, label=_ONE_PLOT)
            axes.plot(means[place], y[place], _MARKERS[index], color=colour, mfc="white", zorder=3)
    labels = [fill(name or UNNAMED, 18, max_lines=3) for name in places]
    axes.set_yticks(range(len(places)), labels)
    axes.set(xlabel=measure_title(measure, when), ylim=(len(places) - 0.4, -0.6))
    axes.set_xlim(left=0)
    legend = {
        label: handle for handle, label in zip(*axes.get_legend_handles_labels(), strict=True)
    }
    figure.legend(legend.values(), legend, loc="outside upper left", ncols=2)
    return as_svg(figure)


def _means_and_margins(rows: Sequence[Record]) -> tuple[np.ndarray, np.ndarray]:
    means, highs = (np.array([row[key] for row in rows], float) for key in ("mean", "mean_high"))
    return means, highs - means
