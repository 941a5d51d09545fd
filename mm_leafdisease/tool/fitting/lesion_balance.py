"""Moving the lesion threshold until severity is unbiased on the training photos."""

from collections.abc import Sequence

import cv2
import numpy as np

from mm_leafdisease.tool.cascade.pipeline import Cascade
from mm_leafdisease.tool.cascade.stage import binary_logits
from mm_leafdisease.tool.fitting.time_budget import NO_DEADLINE, Deadline
from mm_leafdisease.tool.imaging.photo import open_photo
from mm_leafdisease.tool.labels.truth import LabelledPhoto
from mm_leafdisease.tool.structures import FIRST_LESION, IGNORE, LEAF
from mm_leafdisease.utils.progress import track
from mm_leafdisease.utils.threads import map_in_threads

SHIFTS = np.linspace(-1.5, 1.5, 31)  # in logits
MIN_PHOTOS = 20


def balancing_shift(
    cascade: Cascade, photos: Sequence[LabelledPhoto], deadline: Deadline = NO_DEADLINE
) -> float:
    """A pixel is called by whether it is more likely lesion than not, which loses faint lesions.

    `photos` need outlines and lesion labels.
    """

    def errors(photo: LabelledPhoto) -> np.ndarray:
        logits = [np.empty(0)]
        for leaf in cascade.forward(open_photo(photo.path)):
            if leaf.logits is not None and leaf.leaf_logits is not None:
                lesion = cv2.resize(binary_logits(leaf.logits, FIRST_LESION), leaf.frame.size)
                logits.append(lesion[leaf.leaf_logits > 0])
        found, truth = np.sort(np.concatenate(logits)), photo.masks().classes
        truth = truth[(truth >= LEAF) & (truth != IGNORE)]
        if not found.size or not truth.size:
            return np.zeros_like(SHIFTS)
        return 1 - found.searchsorted(-SHIFTS) / found.size - np.mean(truth >= FIRST_LESION)

    work = map_in_threads(errors, deadline.limit(photos, at_least=MIN_PHOTOS))
    bias = sum(track(work, "Balancing", len(photos)), 0 * SHIFTS)
    # Among shifts that are as good, as when no leaf was found, the smallest.
    return round(float(SHIFTS[np.argmin(np.abs(bias) + 1e-9 * np.abs(SHIFTS))]), 1)
