"""Lesions laid on other leaves, to make a few labelled leaves go further."""

import cv2
import numpy as np

from mm_leafdisease.tool.imaging.regions import lesions_in
from mm_leafdisease.tool.structures import IGNORE, LEAF, Pixels

FEW_LEAVES, ENOUGH_LEAVES = 15, 150
HALO = (5, 5)  # pixels


def scarcity(leaves: int) -> float:
    """1 for few leaves, down to 0 for enough: there, grafts measured worse than real lesions."""
    return float(np.interp(np.log(max(leaves, 1)), np.log([FEW_LEAVES, ENOUGH_LEAVES]), (1, 0)))


def graft(
    pixels: Pixels, classes: Pixels, donor: Pixels, donor_classes: Pixels, opacity: float
) -> Pixels:
    """Lay the donor's lesions, with their halos, on the leaf. `classes` is updated."""
    leaf, donor_leaf = (cv2.inRange(ids, LEAF, IGNORE - 1) for ids in (classes, donor_classes))
    lesions = lesions_in(donor_classes)
    halo = cv2.blur(cv2.dilate(lesions, np.ones(HALO, np.uint8)), HALO)
    # A green halo must not cover a lesion of the host.
    free = leaf & donor_leaf & (lesions | ~lesions_in(classes))
    weight = (halo & free) * np.float32(opacity)
    cv2.copyTo(donor_classes, lesions & leaf, classes)
    return cv2.blendLinear(donor, pixels, weight, 255 - weight)
