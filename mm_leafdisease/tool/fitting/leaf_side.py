"""How large the lesion network must see a leaf for its small lesions to survive."""

import math

import cv2
import numpy as np

from mm_leafdisease.tool.imaging.regions import lesions_in
from mm_leafdisease.tool.labels.truth import LabelledPhoto, LabelSet

SAMPLED_PHOTOS = 40
SMALL_SHARE = 0.1  # of all lesion area lies in what is called a small lesion
SMALL_LESION_PX = 5  # across, in the network's input


def leaf_side_for(labels: LabelSet, usual: int) -> int:
    """`usual`, or up to twice it for fine lesions; never much more than the photos hold."""
    photos = [photo for photo in labels.photos if photo.has_lesions]
    measured = [_lesions(photo) for photo in photos[:: max(len(photos) // SAMPLED_PHOTOS, 1)]]
    shares = np.sort(np.concatenate([[], *(areas / side**2 for areas, side in measured)]))
    if not shares.size:
        return usual
    small = shares[np.searchsorted(shares.cumsum(), SMALL_SHARE * shares.sum())]
    needed = np.clip(SMALL_LESION_PX / math.sqrt(small), usual, 2 * usual)
    held = max(1.2 * np.median([side for _, side in measured]), usual / 2)
    return 16 * round(min(needed, held) / 16)


def _lesions(photo: LabelledPhoto) -> tuple[np.ndarray, float]:
    """The area of each lesion, and the side of a square as large as a leaf's box."""
    diseased = lesions_in(photo.masks().classes)
    areas = cv2.connectedComponentsWithStats(diseased)[2][1:, cv2.CC_STAT_AREA]
    boxes = [leaf.box_xyxy for leaf in photo.leaves] or [(0, 0, *photo.size)]
    return areas, math.sqrt(np.median([(x1 - x0) * (y1 - y0) for x0, y0, x1, y1 in boxes]))
