"""Segmentation scores from pixel counts, pooled over a set as MMSeg pools them."""

from collections.abc import Sequence
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from mm_leafdisease.tool.structures import IGNORE

Counts = NDArray[np.int64]

_EXACT_IN_FLOAT32 = 2**24  # OpenCV returns its counts as float32


def confusion_matrix(truth: NDArray[Any], predicted: NDArray[Any], num_classes: int) -> Counts:
    """Pixel counts by true class (rows) and predicted class. Truth of 255 is left out."""
    if truth.shape != predicted.shape:
        raise ValueError(f"The truth has shape {truth.shape}, the prediction {predicted.shape}.")
    pair = [ids.astype(np.uint8, copy=False).reshape(1, -1) for ids in (truth, predicted)]
    counts = np.zeros((256, 256), np.int64)
    for start in range(0, truth.size, _EXACT_IN_FLOAT32):
        part = [ids[:, start : start + _EXACT_IN_FLOAT32] for ids in pair]
        counts += cv2.calcHist(part, [0, 1], None, [256, 256], [0, 256, 0, 256]).astype(np.int64)
    known = counts[:num_classes, :num_classes].copy()
    if known.sum() != counts[:IGNORE].sum():
        raise ValueError(f"A mask holds a value that is not a class id (0 to {num_classes - 1}).")
    return known


def percent(part: float, whole: float) -> float | None:
    """`part` as a percentage of `whole`; None when there is no whole."""
    return float(100 * part / whole) if whole else None


def mean_of_known(values: Sequence[float | None]) -> float | None:
    known = [value for value in values if value is not None]
    return sum(known) / len(known) if known else None


def merged_iou(confusion: Counts, first_id: int) -> float | None:
    """IoU in percent of the classes from `first_id` up, taken as one."""
    union = confusion.sum() - confusion[:first_id, :first_id].sum()
    return percent(confusion[first_id:, first_id:].sum(), union)


def pixel_scores(confusion: Counts, class_names: Sequence[str]) -> dict[str, Any]:
    """`pa`, `mpa`, `miou`, `fwiou`, and `iou` and `accuracy` by class, in percent.

    A class that is neither labelled nor predicted scores None and is left out of the means.
    """
    right, labelled = confusion.diagonal(), confusion.sum(axis=1)
    iou = list(map(percent, right, labelled + confusion.sum(axis=0) - right))
    accuracy = list(map(percent, right, labelled))
    weighted = sum(count * (score or 0) / 100 for count, score in zip(labelled, iou, strict=True))
    return {
        "pa": percent(right.sum(), labelled.sum()),
        "mpa": mean_of_known(accuracy),
        "miou": mean_of_known(iou),
        "fwiou": percent(weighted, labelled.sum()),
        "iou": dict(zip(class_names, iou, strict=True)),
        "accuracy": dict(zip(class_names, accuracy, strict=True)),
    }
