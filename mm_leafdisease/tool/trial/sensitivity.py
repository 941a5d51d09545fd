"""Whether a trial's results depend on what was left out."""

from collections.abc import Sequence
from statistics import fmean

from mm_leafdisease.tool.trial.plots import Record
from mm_leafdisease.tool.trial.treatments import (
    COMPARISON,
    MEANS,
    SIGNIFICANCE,
    best_mean,
    shown_direction,
)

TRUSTED, EVERY = "trusted", "all"  # the two ways: by the rules, and with every measured leaf
DEPENDS = "depends on what is left out"
MATERIAL_SHARE = 0.1

Analysis = tuple[Sequence[Record], Record]  # a row for each treatment, and the ANOVA


def reconcile(trusted: Analysis, every: Analysis, control: str | None) -> Analysis:
    """The `trusted` analysis of one measure, less each figure that `every` contradicts."""
    (rows, anova), (other_rows, other_anova) = trusted, every
    means = {row["treatment"]: mean for row in other_rows if (mean := best_mean(row)) is not None}
    if not means:
        return trusted
    # Beside the disease in the trial, a shift from 0.1 to 0.2% is not material.
    reference = means.get(control, fmean(means.values()))

    def moved(first: float | None, second: float | None, name: str) -> bool:
        if first is None or second is None:
            return first is not second
        return abs(first - second) > MATERIAL_SHARE * max(reference, means[name])

    pairs = {row["treatment"]: (row, other) for row, other in zip(rows, other_rows, strict=True)}
    unsettled = {n for n, (a, b) in pairs.items() if moved(best_mean(a), best_mean(b), n)}
    settled = []
    for name, (row, other) in pairs.items():
        withheld = [*MEANS, *COMPARISON] if name in unsettled else []
        if other.get("difference") is None:  # its own mean is then its result
            withheld += MEANS if moved(row["mean"], other["mean"], name) else ()
        elif (
            control in unsettled
            or moved(row.get("difference"), other["difference"], name)
            or shown_direction(row, pairs[control][0]) != shown_direction(other, pairs[control][1])
        ):
            withheld += COMPARISON
        settled.append(row | dict.fromkeys(withheld) | {"note": DEPENDS if withheld else None})
    significant = {(each.get("p") or 1) < SIGNIFICANCE for each in (anova, other_anova)}
    if len(significant) > 1 or any(row["note"] for row in settled):
        anova = anova | {"f": None, "p": None, "note": DEPENDS}
    return settled, anova
