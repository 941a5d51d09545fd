"""The out-of-distribution check of an adapted model."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from mm_leafdisease.tool.cascade.ood import OODDetector
from mm_leafdisease.tool.cascade.pipeline import Cascade
from mm_leafdisease.tool.cascade.stage import Floats
from mm_leafdisease.tool.structures import LESION

SAME_CROP_SHARE = 0.8  # of the leaves, familiar
MIN_FOLDS, FOLDS = 3, 10
HEADROOM = 1.3  # a few photos understate how a crop varies


def gives_names(cascade: Cascade) -> bool:
    return bool(cascade.diseases) or cascade.lesion_classes != (LESION,)


def is_own_crop(start: Cascade, photos: Sequence[Sequence[Floats]]) -> bool:
    """Whether `start` names the diseases of these leaves, given as each photo's embeddings."""
    if not gives_names(start):
        return False
    familiar = not start.ood or start.ood.distance(np.concatenate(photos)) <= start.ood.limit
    return bool(np.mean(familiar) >= SAME_CROP_SHARE)


def detector_for(earlier: OODDetector | None, photos: Sequence[Sequence[Floats]]) -> OODDetector:
    """Finds these leaves familiar, and no longer the earlier ones: the correction is not theirs."""
    embeddings = np.concatenate(photos)
    if earlier and len(photos) < MIN_FOLDS:  # too few to show their own spread
        detector = replace(earlier, centre=embeddings.mean(0))
    else:
        folds = np.repeat(np.arange(len(photos)) % FOLDS, list(map(len, photos)))
        detector = OODDetector.fit(embeddings, folds.tolist())
    limit = max(detector.limit, float(detector.distance(embeddings).max()))
    return replace(detector, limit=HEADROOM * limit)
