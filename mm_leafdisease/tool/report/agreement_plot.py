"""Measured against true severity: a scatter plot and a Bland-Altman plot."""

from collections.abc import Sequence

import numpy as np
from matplotlib.figure import Figure

from mm_leafdisease.tool.report.figures import COLOURS, GREY, WIDTH_IN, as_svg, plot_style
from mm_leafdisease.tool.severity.agreement import agreement

_VECTOR_POINTS = 2000


@plot_style()
def agreement_plot(
    true_pct: Sequence[float], measured_pct: Sequence[float], *, stacked: bool = False
) -> bytes:
    """Both plots as SVG: side by side, or `stacked` for a narrow screen."""
    agreed = agreement(true_pct, measured_pct)
    true, measured = np.array(true_pct), np.array(measured_pct)
    figure = Figure(figsize=(WIDTH_IN, 8) if stacked else (2 * WIDTH_IN, 4.2))
    scatter, differences = figure.subplots(*((2, 1) if stacked else (1, 2)))
    for axes, x, y in (
        (scatter, true, measured),
        (differences, (true + measured) / 2, measured - true),
    ):
        axes.scatter(x, y, 18, COLOURS[0], alpha=0.6, lw=0, rasterized=len(x) > _VECTOR_POINTS)

    top = max(true.max(), measured.max(), 1)
    limits = (-0.03 * top, 1.05 * top)
    scatter.axline((0, 0), slope=1, color=GREY, lw=1, zorder=0)
    scatter.set(xlim=limits, ylim=limits, aspect=1)
    scatter.set(xlabel="True severity (%)", ylabel="Measured severity (%)")
    ccc = "" if agreed.ccc is None else f"CCC {agreed.ccc:.3f}, "
    scatter.set_title(f"{ccc}n = {agreed.n}", loc="left")

    differences.axhline(0, color=GREY, lw=1, zorder=0)
    if agreed.limit_low is not None and agreed.limit_high is not None:
        differences.axhline(agreed.bias, color=COLOURS[1], label=f"Bias {agreed.bias:+.2f}")
        label = f"95% limits {agreed.limit_low:+.2f} to {agreed.limit_high:+.2f}"
        differences.axhline(agreed.limit_low, color=COLOURS[1], ls="--", lw=1, label=label)
        differences.axhline(agreed.limit_high, color=COLOURS[1], ls="--", lw=1)
        differences.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=2, borderaxespad=0)
    differences.margins(y=0.1)
    differences.set(xlabel="Mean of the two (%)", ylabel="Measured − true (points)")
    return as_svg(figure)
