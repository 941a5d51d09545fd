"""One value for each plot and date, with an account of all that was left out."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from statistics import fmean
from typing import Any

from mm_leafdisease.errors import InputError
from mm_leafdisease.tool.severity.leaf_choice import MAIN, choice_needed
from mm_leafdisease.tool.severity.progress_curve import curve_areas
from mm_leafdisease.tool.severity.scales import Scale
from mm_leafdisease.tool.structures import Flag
from mm_leafdisease.tool.trial.dates import days_between
from mm_leafdisease.tool.trial.design import Design, Plot
from mm_leafdisease.tool.trial.measured import MeasuredLeaf, MeasuredPhoto

Record = dict[str, Any]

DOUBTFUL = (Flag.UNFAMILIAR, Flag.HIDDEN, Flag.SMALL, Flag.BLURRED)
PARTIAL = "partial"
MOST_LOST = Fraction(1, 5)
LOST_PHOTOS = ("missing_photos", "error_photos", "no_leaf_photos")
LOST_LEAVES = (*(f"{flag}_leaves" for flag in DOUBTFUL), "unmeasured_leaves")
COUNTS = ("photos", *LOST_PHOTOS, "left_out_leaves", *LOST_LEAVES)
MEASURES = ("incidence_pct", "severity_pct", "severity_index")


@dataclass(frozen=True, kw_only=True)
class Rules:
    leaves: str | None
    keep: frozenset[str]  # of DOUBTFUL and PARTIAL
    threshold_pct: float
    scale: Scale

    @property
    def left_out_flags(self) -> list[Flag]:
        return [flag for flag in DOUBTFUL if flag not in self.keep]


def parse_keep(keep: str | Iterable[str]) -> frozenset[str]:
    words = keep.replace(";", ",").split(",") if isinstance(keep, str) else keep
    names = {word.strip().lower() for word in words} - {""}
    if unknown := names - {*Flag, PARTIAL, "all"}:
        raise InputError(
            f"--keep {','.join(sorted(unknown))} is not understood. "
            f"Give any of {','.join(DOUBTFUL)},{PARTIAL}, or all."
        )
    return frozenset([*DOUBTFUL, PARTIAL] if "all" in names else names)


def plot_rows(design: Design, measured: Mapping[str, MeasuredPhoto], rules: Rules) -> list[Record]:
    """A row for every plot on every date of the trial, whether it was photographed then or not."""
    return [
        _identity(plot)
        | {"date": when, "day": days_between(design.dates[0], when)}
        | _assess(design.photos.get((plot.name, when), ()), measured, rules)
        for plot in design.plots
        for when in design.dates
    ]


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


def _assess(names: Sequence[str], measured: Mapping[str, MeasuredPhoto], rules: Rules) -> Record:
    counts = dict.fromkeys(COUNTS, 0) | {"photos": len(names)}
    severities = []
    for name in names:
        photo = measured.get(name)
        leaves = _chosen(name, photo.leaves, rules.leaves) if photo and not photo.failed else []
        if not leaves:
            cause = "missing" if photo is None else "error" if photo.failed else "no_leaf"
            counts[f"{cause}_photos"] += 1
        for leaf in leaves:
            causes = [str(flag) for flag in rules.left_out_flags if flag in leaf.flags]
            if leaf.severity_pct is None:
                causes.append("unmeasured")
            elif not causes:
                severities.append(leaf.severity_pct)
            counts["left_out_leaves"] += bool(causes)
            for cause in causes:
                counts[f"{cause}_leaves"] += 1

    row: Record = {"leaves": len(severities), **dict.fromkeys(MEASURES), **counts}
    if not names:
        return row | {"note": "not in the design on this date"}
    # A lost photo stands for as many leaves as the plot's other photos hold on average.
    kept = Fraction(len(names) - sum(counts[key] for key in LOST_PHOTOS), len(names))
    kept *= Fraction(len(severities), max(len(severities) + counts["left_out_leaves"], 1))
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
