"""Learning what familiar leaves look like, by running the cascade on the training photos."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from mm_leafdisease.cascade.norms import Norms
from mm_leafdisease.cascade.pipeline import Cascade
from mm_leafdisease.imaging.photo import Photo
from mm_leafdisease.progress import map_in_threads, track
from mm_leafdisease.structures import Box

MOST_LEAVES_A_PHOTO = 8
FOLDS, LEAST_FOLDS = 10, 3
SAME_LEAF_IOU = 0.8


class Seen(NamedTuple):
    photo: Photo
    fold: int  # below FOLDS, and the same for every picture of the same leaves
    boxes: Sequence[Box] = ()  # if given, whatever else is found is not a training leaf


Sighting = Callable[[], Seen]


def learn_norms(cascade: Cascade, sightings: Sequence[Sighting]) -> Norms | None:
    """None if the cascade finds too few leaves."""

    def describe(sighting: Sighting) -> list[tuple[np.ndarray, int]]:
        photo, fold, boxes = sighting()
        leaves = [leaf for leaf in cascade.see(photo) if not boxes or _is_among(leaf.bounds, boxes)]
        return [(leaf.outputs["embedding"], fold) for leaf in leaves[:MOST_LEAVES_A_PHOTO]]

    work = track(map_in_threads(describe, sightings), "Learning the familiar", len(sightings))
    described = [pair for pairs in work for pair in pairs]
    folds = [fold for _, fold in described]
    if len(set(folds)) < LEAST_FOLDS:
        return None
    return Norms.fit(np.array([embedding for embedding, _ in described]), folds)


def _is_among(box: np.ndarray, boxes: Sequence[Box]) -> bool:
    shared = np.c_[np.maximum(box, boxes)[:, :2], np.minimum(box, boxes)[:, 2:]]
    areas = [np.prod((b[..., 2:] - b[..., :2]).clip(0), -1) for b in (shared, box, np.array(boxes))]
    return bool((areas[0] > SAME_LEAF_IOU * (areas[1] + areas[2] - areas[0])).any())
