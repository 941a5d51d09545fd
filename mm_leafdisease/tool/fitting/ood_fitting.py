"""Fitting the out-of-distribution check, by running the cascade on the training photos."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import cv2
import numpy as np

from mm_leafdisease.tool.augmentation.backgrounds import backdrop
from mm_leafdisease.tool.augmentation.camera import photograph
from mm_leafdisease.tool.augmentation.symptoms import with_heavy_disease
from mm_leafdisease.tool.cascade.leaf import LeafPrediction
from mm_leafdisease.tool.cascade.ood import OODDetector
from mm_leafdisease.tool.cascade.pipeline import Cascade
from mm_leafdisease.tool.fitting.time_budget import NO_DEADLINE, Deadline
from mm_leafdisease.tool.imaging.photo import Photo
from mm_leafdisease.tool.structures import Pixels
from mm_leafdisease.utils.progress import track
from mm_leafdisease.utils.threads import map_in_threads

MAX_LEAVES_PER_PHOTO = 8
FOLDS, MIN_FOLDS = 10, 3
MIN_SAMPLES = 40


class OODSample(NamedTuple):
    photo: Photo
    fold: int  # below FOLDS, and the same for every picture of the same leaves


SampleLoader = Callable[[], OODSample]


def fit_ood_detector(
    cascade: Cascade, samples: Sequence[SampleLoader], deadline: Deadline = NO_DEADLINE
) -> OODDetector | None:
    """None if the cascade finds too few leaves.

    Each photo's first leaf also counts as it would look with heavy disease, and on another
    backdrop in another light. Labelled sets seldom hold those, and they must not be flagged.
    """
    lesions = cascade.networks.get("lesions")

    def describe(numbered: tuple[int, SampleLoader]) -> list[tuple[np.ndarray, int, bool]]:
        photo, fold = numbered[1]()
        leaves = cascade.forward(photo)
        embeddings = [leaf.outputs["embedding"] for leaf in leaves[:MAX_LEAVES_PER_PHOTO]]
        real = len(embeddings)
        if lesions and leaves:
            changed = _variants(leaves[0], np.random.default_rng(numbered[0]))
            embeddings += [outputs["embedding"] for outputs in lesions.run(changed)]
        return [(embedding, fold, n >= real) for n, embedding in enumerate(embeddings)]

    work = track(
        map_in_threads(describe, enumerate(deadline.limit(samples, at_least=MIN_SAMPLES))),
        "Fitting the out-of-distribution check",
        len(samples),
    )
    described = [pair for pairs in work for pair in pairs]
    folds = [fold for _, fold, _ in described]
    if len(set(folds)) < MIN_FOLDS:
        return None
    embeddings, _, altered = zip(*described, strict=True)
    return OODDetector.fit(np.array(embeddings), folds, altered)


def _variants(leaf: LeafPrediction, rng: np.random.Generator) -> list[Pixels]:
    assert leaf.logits is not None
    classes, inside = (
        cv2.resize(ids.astype(np.uint8), leaf.crop.shape[1::-1], interpolation=cv2.INTER_NEAREST)
        for ids in (leaf.logits.argmax(0).clip(1), leaf.inside)
    )
    moved = leaf.crop.copy()
    rim = (inside == 0) & moved.any(2)
    moved[rim] = backdrop(rng, inside.shape[::-1])[rim]
    sicker = with_heavy_disease(rng, leaf.crop, classes * inside)
    return [sicker, photograph(rng, moved, outdoors=True)]
