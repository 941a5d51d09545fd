"""What the outline network is to say of a scene."""

import cv2
import numpy as np
from numpy.typing import NDArray

from mm_leafdisease.tool.augmentation.scene import Scene
from mm_leafdisease.tool.structures import (
    BACKGROUND,
    IGNORE,
    LEAF,
    LEAF_EDGE,
    OTHER_FOLIAGE,
    Pixels,
)

EXTENT_STRIDE = 8
EDGE = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (5, 5))
CONTACT = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (7, 7))  # wider: a gap in it joins leaves


def outline_targets(scene: Scene) -> tuple[Pixels, NDArray[np.float32]]:
    """Class ids, and a (5, h, w) map with a cell for every 8×8 pixels.

    The map holds the distances from the cell's centre to the left, top, right and bottom of its
    leaf's box, then the cell's weight, which is 0 beside the leaves.
    """
    instances = scene.instances
    leaf = instances > 0
    classes = np.where(np.isin(scene.classes, (OTHER_FOLIAGE, IGNORE)), scene.classes, BACKGROUND)
    classes[leaf] = LEAF
    classes[leaf & (cv2.morphologyEx(instances, cv2.MORPH_GRADIENT, EDGE) > 0)] = LEAF_EDGE
    lowest = cv2.erode(instances - np.uint16(1), CONTACT) + 1  # 0 wraps round, and is passed over
    classes[leaf & (cv2.dilate(instances, CONTACT) != lowest)] = LEAF_EDGE

    half = EXTENT_STRIDE // 2
    cells = instances[half::EXTENT_STRIDE, half::EXTENT_STRIDE]
    counts = np.bincount(cells.ravel())
    boxes = np.zeros((len(counts), 4), np.float32)
    for number in np.flatnonzero(counts[1:]) + 1:
        boxes[number] = scene.box(int(number))
    y, x = np.indices(cells.shape) * EXTENT_STRIDE + half
    extents = (boxes[cells] - np.dstack([x, y, x, y])) * (-1, -1, 1, 1)
    weights = (cells > 0) / np.sqrt(counts[cells])  # so that large leaves do not drown small ones
    return classes, np.dstack([extents.clip(0.5), weights]).transpose(2, 0, 1).astype(np.float32)
