"""One value for each plot and date, with a count of all that was left out."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from itertools import product
from statistics import fmean
from typing import Any

from mm_leafdisease.errors import InputError
from mm_leafdisease.tool.severity.leaf_choice import MAIN, choice_needed
from mm_leafdisease.tool.severity.progress_curve import curve_areas
from mm_leafdisease.tool.severity.scales import Scale
from mm_leafdisease.tool.structures import SERIOUS_FLAGS, Flag
from mm_leafdisease.tool.trial.dates import days_between
from mm_leafdisease.tool.trial.design import Design, Plot
from mm_leafdisease.tool.trial.measured import MeasuredLeaf, MeasuredPhoto

Record = dict[str, Any]

PARTIAL = "partial"
KEEPABLE = (*(flag for flag in SERIOUS_FLAGS if flag != Flag.GREYSCALE), PARTIAL)
MOST_LOST = Fraction(1, 5)
LOST_PHOTOS = ("missing", "error", "no_leaf")
LOST_LEAVES = (*SERIOUS_FLAGS, "unmeasured")
# What a reason for leaving out means, where it is not a flag.
REASONS = {
    "missing": "missing from the results",
    "error": "unreadable",
    "no_leaf": "with no leaf found",
    "unmeasured": "with no severity",
    PARTIAL: "in a plot that lost over a fifth",
}
COUNTS = (
    *("photos", *(f"{reason}_photos" for reason in LOST_PHOTOS)),
    *("left_out_leaves", *(f"{reason}_leaves" for reason in LOST_LEAVES)),
)
MEASURES = ("incidence_pct", "severity_pct", "severity_index")


@dataclass(frozen=True, kw_only=True)
class Rules:
    leaves: str | None
    keep: frozenset[str]  # of KEEPABLE
    threshold_pct: float
    scale: Scale

    @property
    def left_out_flags(self) -> list[Flag]:
        return [flag for flag in SERIOUS_FLAGS if flag not in self.keep]


def parse_keep(keep: str | Iterable[str]) -> frozenset[str]:
    words = keep.replace(";", ",").split(",") if isinstance(keep, str) else keep
    names = {word.strip().lower() for word in words} - {""}
    if Flag.GREYSCALE in names:
        raise InputError("A greyscale leaf has no severity to keep. Leave it out of --keep.")
    if unknown := names - {*Flag, PARTIAL, "all"}:
        raise InputError(
            f"--keep {','.join(sorted(unknown))} is not understood. "
            f"Give any of {','.join(KEEPABLE)}, or all."
        )
    return frozenset(KEEPABLE if "all" in names else names)


def plot_rows(
    design: Design, measured: Mapping[str, MeasuredPhoto], rules: Rules
) -> tuple[list[Record], list[Record]]:
    """A row for every plot on every date, and one for every photo and leaf that is left out."""
    plots, excluded = [], []
    for plot, when in product(design.plots, design.dates):
        names = design.photos.get((plot.name, when), ())
        items = [item for name in names for item in _items(name, measured.get(name), rules)]
        visit = _identity(plot) | {"date": when, "day": days_between(design.dates[0], when)}
        plots.append(row := visit | _assess(len(names), items, rules))
        for item in items:
            if item["reason"] or row["severity_pct"] is None:
                excluded.append(visit | item | {"reason": item["reason"] or PARTIAL})
    return plots, excluded


def area_rows(design: Design, plots: Sequence[Record]) -> list[Record]:
    """The areas under each plot's severity curve. Areas over other dates would not compare."""
    rows = []
    count = len(design.dates)
    for index, plot in enumerate(design.plots):
        visits = plots[index * count : (index + 1) * count]
        lacking = [str(visit["date"]) for visit in visits if visit["severity_pct"] is None]
        row = _identity(plot) | {"dates": count - len(lacking)}
        if lacking:
            row["note"] = f"no value on {', '.join(lacking)}"
        elif count < 2:
            row["note"] = "needs two dates or more"
        else:
            days, severities = ([visit[key] for visit in visits] for key in ("day", "severity_pct"))
            row |= vars(curve_areas(days, severities))
        rows.append(row)
    return rows


def left_out_rows(plots: Sequence[Record]) -> list[Record]:
    """The counts of `plots`, summed by treatment and date."""
    totals: dict[tuple[Any, Any], Counter[str]] = {}
    for row in plots:
        total = totals.setdefault((row["treatment"], row["date"]), Counter())
        total.update({key: row[key] for key in ("leaves", *COUNTS)})
        total.update(plots=1, plots_without_value=int(row["severity_pct"] is None))
    return [{"treatment": name, "date": when, **total} for (name, when), total in totals.items()]


def _identity(plot: Plot) -> Record:
    return {"plot": plot.name, "treatment": plot.treatment, "block": plot.block}


def _items(name: str, photo: MeasuredPhoto | None, rules: Rules) -> Iterator[Record]:
    """The photo's leaves, or itself if it has none; each with the first reason to leave it out."""
    leaves = _chosen(name, photo.leaves, rules.leaves) if photo and not photo.failed else []
    if not leaves:
        reason = "missing" if photo is None else "error" if photo.failed else "no_leaf"
        yield {"photo": name, "reason": reason}
    for leaf in leaves:
        reasons = [str(flag) for flag in rules.left_out_flags if flag in leaf.flags]
        if leaf.severity_pct is None:
            reasons = [str(Flag.GREYSCALE) if Flag.GREYSCALE in leaf.flags else "unmeasured"]
        found = {"photo": name, "leaf": leaf.number, "severity_pct": leaf.severity_pct}
        yield found | {"reason": next(iter(reasons), None)}


def _assess(photos: int, items: Sequence[Record], rules: Rules) -> Record:
    severities = [item["severity_pct"] for item in items if not item["reason"]]
    lost = Counter(item["reason"] for item in items)
    row: Record = {"leaves": len(severities), **dict.fromkeys(MEASURES), "photos": photos}
    row |= {f"{reason}_photos": lost[reason] for reason in LOST_PHOTOS}
    row |= {f"{reason}_leaves": lost[reason] for reason in LOST_LEAVES}
    row["left_out_leaves"] = sum(lost[reason] for reason in LOST_LEAVES)
    if not photos:
        return row | {"note": "not in the design on this date"}
    # A lost photo stands for as many leaves as the plot's other photos hold on average.
    kept = Fraction(photos - sum(lost[reason] for reason in LOST_PHOTOS), photos)
    kept *= Fraction(len(severities), max(len(severities) + row["left_out_leaves"], 1))
    row["lost_pct"] = float(100 * (1 - kept))
    if not severities:
        return row | {"note": "no usable leaf"}
    if 1 - kept > MOST_LOST:
        row["note"] = "lost over a fifth of its leaves"
        if PARTIAL not in rules.keep:
            return row
    return row | {
        "incidence_pct": 100 * fmean(severity >= rules.threshold_pct for severity in severities),
        "severity_pct": fmean(severities),
        "severity_index": rules.scale.severity_index(severities),
    }


def _chosen(name: str, leaves: list[MeasuredLeaf], choice: str | None) -> list[MeasuredLeaf]:
    if choice is None and len(leaves) > 1:
        raise choice_needed(name, len(leaves))
    return [leaf for leaf in leaves if leaf.main] if choice == MAIN else leaves
