"""The scores of a set of configs, as a Markdown table and a CSV of single runs."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from statistics import fmean
from typing import Any

from mm_leafdisease.tool.tables.writer import write_csv
from mm_leafdisease.utils.files import write_whole

Runs = Sequence[Mapping[str, Any]]  # one config's scores, for each seed

# Heading and decimals. A column that no run has is left out.
COLUMNS = {
    "steps": ("Steps", 0),
    "lesion_IoU": ("Lesion IoU", 1),
    "two_class_mIoU": ("Two-class mIoU", 1),
    "two_class_FWIoU": ("Two-class FWIoU", 1),
    "mIoU": ("mIoU", 1),
    "FWIoU": ("FWIoU", 1),
    "PA": ("PA", 1),
    "MPA": ("MPA", 1),
    "severity_CCC": ("Severity CCC", 3),
    "coco/bbox_mAP_50": ("Box AP50 (0 to 1)", 3),
    "disease_accuracy": ("Disease accuracy", 1),
    "parameters_M": ("Parameters, M", 1),
    "ms_per_photo": ("ms per photo", 0),
}


def write_table(runs: Mapping[str, Runs], out: Path) -> str:
    """Write `table.md` and `runs.csv`, and return the former. The first config is the baseline."""
    rows = [{"config": name, **run} for name, seeds in runs.items() for run in seeds]
    keys = list(dict.fromkeys(key for row in rows for key in row))
    write_csv(out / "runs.csv", keys, rows)

    shown = [key for key in COLUMNS if key in keys]
    baseline = next(iter(runs.values()))
    lines = [["Config", "Seeds", *(COLUMNS[key][0] for key in shown), "Against the first row"]]
    lines.append(["---"] * len(lines[0]))
    for name, seeds in runs.items():
        cells = [_mean_and_range(_values(seeds, key), COLUMNS[key][1]) for key in shown]
        against = "" if seeds is baseline else verdict(seeds, baseline)
        lines.append([name, str(len(seeds) or "not trained"), *cells, against])
    table = "".join(f"| {' | '.join(line)} |\n" for line in lines)
    write_whole(out / "table.md", table)
    return table


def verdict(runs: Runs, baseline: Runs) -> str:
    """The change in lesion IoU. It counts only if the two ranges over seeds do not overlap."""
    ours, theirs = _values(runs, "lesion_IoU"), _values(baseline, "lesion_IoU")
    if not ours or not theirs or runs[0]["view"] != baseline[0]["view"]:
        return ""
    if min(len(ours), len(theirs)) < 2:
        reading = "spread unknown"
    elif min(ours) > max(theirs):
        reading = "better"
    elif max(ours) < min(theirs):
        reading = "worse"
    else:
        reading = "within the spread over seeds"
    return f"{fmean(ours) - fmean(theirs):+.1f}: {reading}"


def _values(runs: Runs, key: str) -> list[float]:
    return [run[key] for run in runs if key in run]


def _mean_and_range(values: Sequence[float], decimals: int) -> str:
    if not values:
        return ""
    mean, low, high = (f"{pick(values):.{decimals}f}" for pick in (fmean, min, max))
    return mean if low == high else f"{mean} ({low} to {high})"
