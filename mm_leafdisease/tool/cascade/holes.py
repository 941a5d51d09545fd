"""Telling a hole from a smooth, round lesion, which the networks can take for one."""

from collections.abc import Iterator
from itertools import compress

import cv2
import numpy as np
from numpy.typing import NDArray

from mm_leafdisease.tool.imaging.crops import widen
from mm_leafdisease.tool.structures import Pixels

BROWN_RED_TO_GREEN = 1.2
BACKDROP_DISTANCE = 60  # in 8-bit BGR


def false_holes(leaf: Pixels, crop: Pixels) -> Iterator[NDArray[np.bool_]]:
    """A hole shows what lies around the leaf. These are brown, and that is not."""
    contours, links = cv2.findContours(leaf, cv2.RETR_CCOMP, cv2.CHAIN_APPROX_SIMPLE)
    if not contours or (links[0, :, 3] < 0).all():
        return
    pixels = cv2.resize(crop, leaf.shape[::-1])
    whole = cv2.drawContours(leaf.copy(), list(compress(contours, links[0, :, 3] < 0)), -1, 1, -1)
    around = pixels[(widen(whole, 3) > widen(whole, 1)) & pixels.any(2)].astype(np.float32)
    for contour in compress(contours, links[0, :, 3] >= 0):
        hole = cv2.fillPoly(np.zeros_like(leaf), [contour], (1,))
        colour = cv2.mean(pixels, hole & ~leaf)[:3]
        alike = np.linalg.norm(around - colour, axis=1) < BACKDROP_DISTANCE
        if colour[2] > BROWN_RED_TO_GREEN * colour[1] and alike.sum() < 0.1 * len(alike):
            yield hole > 0
