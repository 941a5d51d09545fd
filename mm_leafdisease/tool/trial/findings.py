"""A trial's answer in sentences, for the page and the terminal alike."""

from collections import Counter
from collections.abc import Iterator

from mm_leafdisease.tool.trial.design import some
from mm_leafdisease.tool.trial.plots import LOST_PHOTOS, REASONS, Record
from mm_leafdisease.tool.trial.sensitivity import EVERY, TRUSTED
from mm_leafdisease.tool.trial.summary import TrialSummary, of_measure
from mm_leafdisease.tool.trial.treatments import (
    SIGNIFICANCE,
    best_mean,
    is_replicated,
    shown_direction,
)

UNNAMED = "All plots"
WAYS = {TRUSTED: "Trusted leaves only", EVERY: "Every measured leaf"}


def findings(summary: TrialSummary) -> Iterator[tuple[str, str]]:
    """Each treatment's name and its result for the main measure, then the overall test."""
    rows = of_measure(summary.treatments, *summary.main_measure)
    ways = summary.ways(*summary.main_measure)
    for row in rows:
        name = row["treatment"]
        results = {way: _result(ways[way], name, summary.control) for way in WAYS}
        text = results[TRUSTED]
        if row["note"]:
            text = "no single figure, as it depends on what is left out." + "".join(
                f"\n{title}: {results[way]}" for way, title in WAYS.items()
            )
        yield (name or UNNAMED) + " (the control)" * (name == summary.control), text
    (anova,) = of_measure(summary.anova, *summary.main_measure)
    if summary.control is None and len(rows) > 1:
        text = "no single test, as it depends on what is left out" if anova["note"] else "no test"
        if anova["p"] is not None:
            differ = "differ" if anova["p"] < SIGNIFICANCE else "were not shown to differ"
            text = f"the treatments {differ} ({p_text(anova['p'])})"
        yield "Overall", f"{text}. Add --control NAME to compare each treatment with one."


def losses(summary: TrialSummary) -> Iterator[tuple[str, str]]:
    """Each treatment's name, and counts of its leaves and photos that add up."""
    for name in summary.design.treatments:
        plots = [row for row in summary.plots if row["treatment"] == name]
        reasons = Counter(row["reason"] for row in summary.excluded if row["treatment"] == name)
        photos = Counter({reason: reasons.pop(reason) for reason in LOST_PHOTOS if reasons[reason]})
        used = sum(row["leaves"] for row in plots if row["severity_pct"] is not None)
        text = f"{used} of {used + reasons.total()} leaves used"
        if reasons:
            text += f"; {reasons.total()} left out ({_by_reason(reasons)})"
        if photos:
            total = sum(row["photos"] for row in plots)
            text += f"; {photos.total()} of {total} photos not used ({_by_reason(photos)})"
        values = [row for row in summary.main_values if row["treatment"] == name]
        if lacking := [row["plot"] for row in values if row[summary.main_measure[0]] is None]:
            text += f"; no value for {len(lacking)} of {_plots(len(values))} ({some(lacking)})"
        yield name or UNNAMED, f"{text}."


def advice(summary: TrialSummary) -> str | None:
    """What to do, if a main result depends on what is left out."""
    if not any(row["note"] for row in of_measure(summary.treatments, *summary.main_measure)):
        return None
    return (
        "To settle it, look at the overlays of the leaves in excluded.csv. Correct or delete the "
        "wrong ones in leaves.csv, then add --keep all."
    )


def p_text(p: float) -> str:
    return "p < 0.001" if p < 0.001 else f"p = {p:.3f}"


def _result(rows: dict[str, Record], name: str, control: str | None) -> str:
    row = rows[name]
    if not row["plots"]:
        return "no plot has a value."
    if row["difference"] is None or control is None:
        spread = "so no interval" if row["plots"] == 1 else _interval(row, "mean")
        uncompared = "" if control in (None, name) else f"; it cannot be compared with {control}"
        return f"{_figure(row['mean'])} on {_plots(row['plots'])}, {spread}{uncompared}."
    base = rows[control]
    means = (
        f"{_figure(best_mean(row))} on {_plots(row['plots'])} against "
        f"{_figure(best_mean(base))} on {base['plots']}"
    )
    if any(abs(best_mean(each) - each["mean"]) >= 0.05 for each in (row, base)):
        means += " (adjusted for blocks)"
    if not is_replicated(row, base):
        return f"nothing is shown, as one plot is too few to judge by: {means}."
    if row["p_holm"] is None:
        return f"nothing is shown, as the plots leave no variation to test against: {means}."
    p, direction = p_text(row["p_holm"]), shown_direction(row, base)
    if not direction:
        if row["p"] < SIGNIFICANCE:
            p += " after allowing for the other comparisons"
        return (
            f"not shown to differ from {control}: {means}, and the true difference could be "
            f"from {_figure(row['difference_low'])} to {_figure(row['difference_high'])} ({p})."
        )
    size = f"a difference of {_figure(row['difference'])} ({_interval(row, 'difference')}"
    if direction < 0 and row["percent_control_low"] is not None:
        size = f"{_figure(row['percent_control'])}% control ({_interval(row, 'percent_control')}%"
    return f"{'less' if direction < 0 else 'more'} disease than {control}: {means}, {size}; {p})."


def _interval(row: Record, key: str) -> str:
    return f"95% interval {_figure(row[f'{key}_low'])} to {_figure(row[f'{key}_high'])}"


def _figure(value: float) -> str:
    return f"{value:z.{1 if abs(value) >= 1 else 2}f}"


def _plots(count: int) -> str:
    return f"{count} plot{'s' * (count != 1)}"


def _by_reason(counts: Counter[str]) -> str:
    return ", ".join(f"{n} {REASONS.get(reason, reason)}" for reason, n in counts.most_common())
