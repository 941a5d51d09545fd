"""Score a model on crops and photos that gave it no labels.

    python benchmarks/any_leaf.py DATA MODEL [SET ...]

DATA holds wild/, beans/, strawberry/ and rated/. `awkward` needs DATA/../cases/photos.
"""

import csv
import json
import sys
from collections import defaultdict
from functools import partial
from pathlib import Path

import cv2
import numpy as np
from scipy.optimize import linear_sum_assignment
from wild import box_of, masks_of, score_wild

from mm_leafdisease import CascadeInferencer
from mm_leafdisease.tool.imaging.regions import box_ious
from mm_leafdisease.tool.scoring.compare import main_leaf
from mm_leafdisease.tool.severity.agreement import agreement


def rows(table: Path) -> list[dict[str, str]]:
    with table.open() as file:
        return list(csv.DictReader(file))


def wild(model: CascadeInferencer, data: Path) -> str:
    return score_wild(partial(masks_of, model), data)


def beans(model: CascadeInferencer, data: Path) -> str:
    table = rows(data / "beans/val/diseases.csv")
    leaves = list(map(main_leaf, model([data / "beans/val" / row["photo"] for row in table])))
    severities = np.array([leaf.severity_pct if leaf else np.nan for leaf in leaves])
    healthy = np.array([row["disease"] == "healthy" for row in table])
    return (
        f"healthy under 1%: {np.mean(severities[healthy] < 1):.1%}, "
        f"diseased over 0.1%: {np.mean(severities[~healthy] > 0.1):.1%}"
    )


def strawberry(model: CascadeInferencer, data: Path) -> str:
    photos, ious = sorted((data / "strawberry/val").glob("*.jpg")), []
    for path, result in zip(photos, model(photos), strict=True):
        boxes = [leaf.box_xyxy for leaf in result.leaves] or [(0, 0, 1, 1)]
        for shape in json.loads(path.with_suffix(".json").read_bytes())["shapes"]:
            mask = cv2.fillPoly(np.zeros(result.size[::-1]), [np.int32(shape["points"])], 1)
            if mask.mean() > 0.02:
                ious.append(box_ious([box_of(mask)], boxes).max())
    found = [f"{np.mean(np.array(ious) >= least):.1%} at box IoU {least}" for least in (0.5, 0.7)]
    return f"of {len(ious)} outlined leaves, found {', '.join(found)}"


def rated(model: CascadeInferencer, data: Path) -> str:
    table, pairs = rows(data / "rated/reference.csv"), defaultdict(list)
    results = model([data / "rated" / row["set"] / row["photo"] for row in table])
    for row, result in zip(table, results, strict=True):
        pairs[row["set"]].append((float(row["imagej"]), result.severity_pct or 0))
    scores = {crop: agreement(*zip(*own, strict=True)) for crop, own in pairs.items()}
    listed = ", ".join(f"{crop} {s.ccc:.3f}" for crop, s in scores.items())
    return f"CCC with ImageJ: {listed}; no leaf in {sum(not r.leaves for r in results)} photos"


def awkward(model: CascadeInferencer, data: Path) -> str:
    """Right is each leaf once, within 2 points or a fifth of its severity."""
    folder, truth = data.parent / "cases/photos", defaultdict(list)
    for row in rows(folder / "truth.csv"):
        truth[row["photo"]].append((float(row["leaf_area_px"]), float(row["severity_pct"])))
    wrong = {}
    for name, result in zip(truth, model([folder / name for name in truth]), strict=True):
        true = np.array(truth[name])
        got = np.array([(leaf.leaf_area_px, leaf.severity_pct) for leaf in result.leaves])
        if len(got) == len(true):
            gaps = np.abs(np.log(true[:, :1] / got[:, 0])) + np.abs(true[:, 1:] - got[:, 1]) / 50
            errors = np.abs(true[:, 1] - got[linear_sum_assignment(gaps)[1], 1])
            if (errors <= np.maximum(2, true[:, 1] / 5)).all():
                continue
        flags = sorted({str(flag) for leaf in result.leaves for flag in leaf.flags})
        wrong[name] = flags, true[:, 1].tolist(), [round(leaf[1], 1) for leaf in got.tolist()]
    silent = sum(not flags for flags, *_ in wrong.values())
    lines = [f"\n  {name}: {got} for {true} {flags}" for name, (flags, true, got) in wrong.items()]
    return (
        f"{len(truth) - len(wrong)} of {len(truth)} right, {silent} wrong with no flag"
        + "".join(lines)
    )


SETS = {score.__name__: score for score in (wild, beans, strawberry, rated, awkward)}

if __name__ == "__main__":
    data, model, *names = sys.argv[1:]
    inferencer = CascadeInferencer(model)
    for name in names or SETS:
        print(f"{name}: {SETS[name](inferencer, Path(data))}", flush=True)
