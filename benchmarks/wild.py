"""Scoring each photo's main leaf on `wild/val` from masks, so that peers are scored alike."""

from collections.abc import Callable
from pathlib import Path

import cv2
import numpy as np

from mm_leafdisease import CascadeInferencer
from mm_leafdisease.tool.imaging.regions import box_ious
from mm_leafdisease.tool.scoring.compare import main_leaf
from mm_leafdisease.tool.severity.agreement import agreement

Masks = tuple[np.ndarray, np.ndarray]  # of the main leaf, and of all lesions
FOUND_IOU = 0.7


def box_of(mask: np.ndarray) -> tuple[int, int, int, int]:
    x, y, width, height = cv2.boundingRect(mask.astype(np.uint8))
    return x, y, x + width, y + height


def masks_of(model: CascadeInferencer, photo: Path) -> Masks:
    result = model(photo)
    leaf, classes = main_leaf(result), result.class_mask()
    return leaf.leaf_mask if leaf else classes > 0, classes > 1


def largest_region(mask: np.ndarray) -> np.ndarray:
    parts = cv2.connectedComponents(mask.view(np.uint8))[1]
    return parts == np.bincount(parts[mask], minlength=2)[1:].argmax() + 1


def photo_rows(measure: Callable[[Path], Masks], data: Path) -> np.ndarray:
    """For each photo, what `scores` needs. One with no leaf has severity 0."""
    rows = []
    for path in sorted((data / "wild/val/main_leaf").iterdir()):
        leaf = cv2.imread(str(path), 0) > 0
        true = leaf & (cv2.imread(str(path.parents[1] / "masks" / path.name), 0) > 0)
        main, lesions = measure(next((data / "wild/val/images").glob(f"{path.stem}.*")))
        rows.append(
            [
                box_ious([box_of(main)], [box_of(leaf)]).item() >= FOUND_IOU,
                (main & leaf).sum() / (main | leaf).sum(),
                (true & lesions).sum(),
                (true | (leaf & lesions)).sum(),
                100 * true.sum() / leaf.sum(),
                100 * (main & lesions).sum() / max(main.sum(), 1),
            ]
        )
    return np.array(rows)


def scores(rows: np.ndarray) -> dict[str, float]:
    found, outline_ious, shared, either, true, measured = rows.T
    return {
        "found": 100 * found.mean(),
        "outline IoU": 100 * outline_ious.mean(),
        "lesion IoU": 100 * shared.sum() / either.sum(),
        "CCC": agreement(true, measured).ccc or 0,
    }


def score_wild(measure: Callable[[Path], Masks], data: Path) -> str:
    return ", ".join(f"{name} {x:.3g}" for name, x in scores(photo_rows(measure, data)).items())
