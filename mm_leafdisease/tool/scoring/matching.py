"""Pairing found leaves with labelled ones, and average precision as COCO defines it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.float64]

MATCH_IOU = 0.5
COCO_IOUS = np.linspace(MATCH_IOU, 0.95, 10)
COCO_RECALLS = np.linspace(0, 1, 101)


def match(ious: Floats, order: NDArray[np.intp], threshold: float = MATCH_IOU) -> dict[int, int]:
    """Found index by true index. Each found leaf, in `order`, takes the best one still free."""
    free = ious.copy()
    pairs = {}
    for found in order[ious[order].max(axis=1, initial=0) >= threshold]:
        true = int(free[found].argmax())
        if free[found, true] >= threshold:
            pairs[true] = int(found)
            free[:, true] = -1
    return pairs


@dataclass(frozen=True, eq=False)
class Ranking:
    """What average precision needs to know of one photo."""

    scores: Floats  # (found,)
    hits: NDArray[np.bool_]  # (found, COCO_IOUS)
    labelled: int


def rank(ious: Floats, scores: ArrayLike) -> Ranking:
    scores = np.asarray(scores, float)
    order = np.argsort(-scores, kind="stable")
    hits = np.zeros((len(scores), len(COCO_IOUS)), bool)
    for column, threshold in enumerate(COCO_IOUS):
        hits[list(match(ious, order, threshold).values()), column] = True
    return Ranking(scores, hits, labelled=ious.shape[1])


def average_precisions(rankings: Sequence[Ranking]) -> tuple[float | None, float | None]:
    """AP in percent: at IoU 0.5, and averaged from 0.5 to 0.95. None with no labelled leaf."""
    labelled = sum(ranking.labelled for ranking in rankings)
    if not labelled:
        return None, None
    order = np.argsort(-np.concatenate([ranking.scores for ranking in rankings]), kind="stable")
    hits = np.concatenate([ranking.hits for ranking in rankings])[order]
    by_iou = []
    for right in hits.cumsum(axis=0).T:
        precision = np.append(right / np.arange(1, len(right) + 1), 0)
        best_from_here = np.maximum.accumulate(precision[::-1])[::-1]
        by_iou.append(100 * best_from_here[np.searchsorted(right / labelled, COCO_RECALLS)].mean())
    return float(by_iou[0]), float(np.mean(by_iou))
