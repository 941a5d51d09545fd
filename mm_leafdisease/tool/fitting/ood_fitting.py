"""Learning what familiar leaves look like, by running the cascade on the training photos."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from mm_leafdisease.tool.cascade.ood import OODDetector
from mm_leafdisease.tool.cascade.pipeline import Cascade
from mm_leafdisease.tool.imaging.photo import Photo
from mm_leafdisease.tool.scoring.matching import box_ious
from mm_leafdisease.tool.structures import Box
from mm_leafdisease.utils.progress import map_in_threads, track

MOST_LEAVES_A_PHOTO = 8
FOLDS, LEAST_FOLDS = 10, 3
SAME_LEAF_IOU = 0.8


class Seen(NamedTuple):
    photo: Photo
    fold: int  # below FOLDS, and the same for every picture of the same leaves
    boxes: Sequence[Box] = ()  # if given, whatever else is found is not a training leaf


Sighting = Callable[[], Seen]


def fit_ood_detector(cascade: Cascade, sightings: Sequence[Sighting]) -> OODDetector | None:
    """None if the cascade finds too few leaves."""

    def describe(sighting: Sighting) -> list[tuple[np.ndarray, int]]:
        photo, fold, boxes = sighting()
        leaves = [
            leaf for leaf in cascade.forward(photo) if not boxes or _is_among(leaf.bounds, boxes)
        ]
        return [(leaf.outputs["embedding"], fold) for leaf in leaves[:MOST_LEAVES_A_PHOTO]]

    work = track(map_in_threads(describe, sightings), "Learning the familiar", len(sightings))
    described = [pair for pairs in work for pair in pairs]
    folds = [fold for _, fold in described]
    if len(set(folds)) < LEAST_FOLDS:
        return None
    return OODDetector.fit(np.array([embedding for embedding, _ in described]), folds)


def _is_among(box: np.ndarray, boxes: Sequence[Box]) -> bool:
    return bool(box_ious([box], boxes).max() > SAME_LEAF_IOU)
