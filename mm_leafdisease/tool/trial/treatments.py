"""Treatment means and comparisons. The plot is the unit of replication, never the leaf."""

from collections import defaultdict
from collections.abc import Sequence
from math import sqrt
from typing import Any

import numpy as np

from mm_leafdisease.tool.trial.block_model import BlockModel, holm, t_95
from mm_leafdisease.tool.trial.plots import Record

SIGNIFICANCE = 0.05
MEANS = ("mean", "mean_low", "mean_high", "sd", "se", "adjusted_mean")
COMPARISON = (
    *("difference", "difference_low", "difference_high", "p", "p_holm"),
    *("percent_control", "percent_control_low", "percent_control_high"),
)


def analyse(
    plots: Sequence[Record], measure: str, control: str | None
) -> tuple[list[Record], Record]:
    """A row for each treatment, and the analysis of variance, from one row for each plot."""
    values: dict[str, list[float]] = defaultdict(list)
    known = [plot for plot in plots if plot.get(measure) is not None]
    for plot in known:
        values[plot["treatment"]].append(plot[measure])
    rows = [
        {"treatment": name, "measure": measure, **_describe(values[name])}
        for name in dict.fromkeys(plot["treatment"] for plot in plots)
    ]
    anova: Record = {"measure": measure, "plots": len(known)}
    if not known:
        return rows, anova

    model = BlockModel(*([plot[key] for plot in known] for key in (measure, "treatment", "block")))
    anova["f"], anova["p"] = model.f_test()
    anova |= {"treatment_df": model.treatment_df, "residual_df": model.residual_df}
    anova["residual_sd"] = None if model.variance is None else sqrt(model.variance)
    for row in rows:
        row["adjusted_mean"] = model.mean(row["treatment"])
        if control is not None and row["treatment"] != control and row["plots"] and values[control]:
            row |= _compare(model, row["treatment"], control)
    tested = [row for row in rows if row.get("p") is not None]
    for row, adjusted in zip(tested, holm([row["p"] for row in tested]), strict=True):
        row["p_holm"] = adjusted
    return rows, anova


def best_mean(row: Record) -> Any:
    """The mean adjusted for blocks, where there is one; None with no plots."""
    return row["mean"] if row.get("adjusted_mean") is None else row["adjusted_mean"]


def is_replicated(row: Record, control: Record) -> bool:
    """One plot has a p and intervals only by borrowing the other treatments' variance."""
    return min(row["plots"], control["plots"]) > 1


def shown_direction(row: Record, control: Record) -> int:
    """-1 or 1 if the treatment is shown to have less or more disease than the control, else 0."""
    if row.get("p_holm") is None or not is_replicated(row, control):
        return 0
    return int(np.sign(row["difference"])) if row["p_holm"] < SIGNIFICANCE else 0


def _describe(values: Sequence[float]) -> Record:
    """The mean of a treatment's own plots, and its t interval."""
    count = len(values)
    if count < 2:
        return {"plots": count, "mean": values[0] if values else None}
    mean, sd = float(np.mean(values)), float(np.std(values, ddof=1))
    margin = t_95(count - 1) * sd / sqrt(count)
    return {
        "plots": count,
        "mean": mean,
        "sd": sd,
        "se": sd / sqrt(count),
        "mean_low": mean - margin,
        "mean_high": mean + margin,
    }


def _compare(model: BlockModel, treatment: str, control: str) -> Record:
    difference = model.difference(treatment, control)
    percent = model.percent_control(treatment, control)
    return {
        "difference": difference.value,
        "difference_low": difference.low,
        "difference_high": difference.high,
        "p": difference.p,
        "percent_control": percent.value,
        "percent_control_low": percent.low,
        "percent_control_high": percent.high,
    }
