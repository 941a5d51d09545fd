"""Telling touching leaves apart, from a network that marks edges and each leaf's extent.

Edges cut the leaf area into parts, and parts that predict the same box are joined again. So a
midrib that passes for an edge does not split a leaf, and a stem across it does not either.
"""

import cv2
import numpy as np
from numpy.typing import NDArray

from mm_leafdisease.tool.cascade.stage import Floats
from mm_leafdisease.tool.imaging.crops import widen
from mm_leafdisease.tool.imaging.regions import box_ious
from mm_leafdisease.tool.structures import LEAF, LEAF_EDGE, Pixels

EDGE_LOGIT = -2.0  # a faint edge already cuts: a wrong cut is mended, a missed one is not
SAME_BOX_IOU = 0.6
MIN_CORE_PX, MIN_BLADE_PX = 3, 100
MAX_NOTCH_SHARE = 0.05
ENCLOSED_SHARE = 0.7  # of a part's border, on one other leaf


def leaf_instances(logits: Floats, extents: Floats, leaf: NDArray[np.bool_]) -> NDArray[np.int32]:
    """Number the leaves from 1, on the grid of `logits`. Numbers may be skipped.

    `extents` is (4, h, w), in pixels of that grid, and `leaf` is where any leaf is.
    """
    _, regions = cv2.connectedComponents(leaf.view(np.uint8))
    cores = leaf & (logits[LEAF_EDGE] - logits[LEAF] < EDGE_LOGIT)
    _, parts = cv2.connectedComponents(cores.view(np.uint8), connectivity=4)
    cores &= np.bincount(parts.ravel())[parts] >= MIN_CORE_PX
    # A small or thin leaf is all edge.
    cores |= leaf & (np.bincount(regions[cores], minlength=regions.max() + 1) == 0)[regions]
    count, parts = cv2.connectedComponents(cores.view(np.uint8), connectivity=4)
    if count > 2:
        parts = _joined(parts, count, extents)[parts]
    _, nearest = cv2.distanceTransformWithLabels(
        (~cores).view(np.uint8), cv2.DIST_L2, 3, labelType=cv2.DIST_LABEL_PIXEL
    )
    instances = np.r_[0, parts[cores]][nearest].astype(np.int32) * leaf
    for region in np.flatnonzero(np.bincount(regions[leaf]) >= MIN_BLADE_PX) if count > 2 else ():
        _join_halves(instances, regions == region)
    return instances


def absorb_lesions(instances: NDArray[np.int32], picture: Pixels) -> None:
    """A large lesion can pass for a leaf on a leaf: join what is enclosed and not green."""
    numbers = np.flatnonzero(np.bincount(instances.ravel())[1:]) + 1
    for number in numbers if len(numbers) > 1 else ():
        own = (instances == number).view(np.uint8)
        around = np.bincount(instances[widen(own, 3) > widen(own, 1)], minlength=1)
        if around.argmax() and around.max() > ENCLOSED_SHARE * around.sum():
            _, green, red, _ = cv2.mean(cv2.resize(picture, own.shape[::-1]), own)
            if red > 0.95 * green:
                instances[own > 0] = around.argmax()


def _join_halves(instances: NDArray[np.int32], region: NDArray[np.bool_]) -> None:
    """A dead half can pass for a second leaf, but two leaves leave notches where they meet."""
    areas = np.bincount(instances[region])
    numbers = np.flatnonzero(areas >= 0.02 * areas.sum())
    if len(numbers) != 2:
        return
    first, second = ((region & (instances == number)).view(np.uint8) for number in numbers)
    smaller = np.pad(min(first, second, key=np.count_nonzero), 1)
    lies_on_the_other = np.mean(np.pad(region, 1)[widen(smaller, 1) > smaller]) > 0.45
    notches = _hull_area(first | second) / (_hull_area(first) + _hull_area(second)) - 1
    if notches < MAX_NOTCH_SHARE and not lies_on_the_other:
        instances[region] = numbers[0]


def _hull_area(mask: NDArray[np.uint8]) -> float:
    return cv2.contourArea(cv2.convexHull(cv2.findNonZero(mask))) + 1


def _joined(parts: NDArray[np.int32], count: int, extents: Floats) -> NDArray[np.int32]:
    """For each part, the largest part that belongs to the same leaf."""
    y, x = np.nonzero(parts)
    own = parts[y, x]
    areas = np.bincount(own, minlength=count)
    reach = cv2.resize(extents.transpose(1, 2, 0), parts.shape[::-1])[y, x]
    votes = np.c_[x, y, x, y] + 0.5 + reach * (-1, -1, 1, 1)
    boxes = (
        np.stack([np.bincount(own, side, count) for side in votes.T], 1) / areas.clip(1)[:, None]
    )
    leaders, order = np.arange(count, dtype=np.int32), np.argsort(-areas)[:-1]
    ious = box_ious(boxes[order], boxes[order])
    for rank, part in enumerate(order[1:], 1):
        best = ious[rank, :rank].argmax()
        if ious[rank, best] > SAME_BOX_IOU:
            leaders[part] = leaders[order[best]]
    return leaders
