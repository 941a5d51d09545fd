"""Fitting the out-of-distribution check, by running the cascade on the training photos."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from mm_leafdisease.tool.cascade.ood import OODDetector
from mm_leafdisease.tool.cascade.pipeline import Cascade
from mm_leafdisease.tool.fitting.time_budget import NO_DEADLINE, Deadline
from mm_leafdisease.tool.imaging.photo import Photo
from mm_leafdisease.tool.scoring.matching import box_ious
from mm_leafdisease.tool.structures import Box
from mm_leafdisease.utils.progress import track
from mm_leafdisease.utils.threads import map_in_threads

MAX_LEAVES_PER_PHOTO = 8
FOLDS, MIN_FOLDS = 10, 3
MIN_SAMPLES = 40
SAME_LEAF_IOU = 0.8


class OODSample(NamedTuple):
    photo: Photo
    fold: int  # below FOLDS, and the same for every picture of the same leaves
    boxes: Sequence[Box] = ()  # if given, whatever else is found is not a training leaf


SampleLoader = Callable[[], OODSample]


def fit_ood_detector(
    cascade: Cascade, samples: Sequence[SampleLoader], deadline: Deadline = NO_DEADLINE
) -> OODDetector | None:
    """None if the cascade finds too few leaves."""

    def describe(load: SampleLoader) -> list[tuple[np.ndarray, int]]:
        photo, fold, boxes = load()
        leaves = [
            leaf for leaf in cascade.forward(photo) if not boxes or _is_among(leaf.bounds, boxes)
        ]
        return [(leaf.outputs["embedding"], fold) for leaf in leaves[:MAX_LEAVES_PER_PHOTO]]

    work = track(
        map_in_threads(describe, deadline.limit(samples, at_least=MIN_SAMPLES)),
        "Fitting the out-of-distribution check",
        len(samples),
    )
    described = [pair for pairs in work for pair in pairs]
    folds = [fold for _, fold in described]
    if len(set(folds)) < MIN_FOLDS:
        return None
    return OODDetector.fit(np.array([embedding for embedding, _ in described]), folds)


def _is_among(box: np.ndarray, boxes: Sequence[Box]) -> bool:
    return bool(box_ious([box], boxes).max() > SAME_LEAF_IOU)
