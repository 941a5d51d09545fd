"""The regions of a mask: its lesions, and its leaves told from specks."""

import cv2
import numpy as np
from numpy.typing import ArrayLike, NDArray
from pycocotools import mask as coco_mask

from mm_leafdisease.tool.imaging.runs import Runs
from mm_leafdisease.tool.structures import FIRST_LESION, IGNORE, Box, Pixels

# Both are shares, so that a mask gives the same leaves at any resolution.
SPECK_SHARE_OF_LEAF = 0.01
SPECK_SHARE_OF_PHOTO = 0.00005


def lesions_in(classes: Pixels) -> Pixels:
    """255 on the pixels of any lesion class, and 0 elsewhere."""
    return cv2.inRange(classes, FIRST_LESION, IGNORE - 1)


def leaf_regions(mask: NDArray) -> tuple[NDArray[np.uint16], list[Box]]:
    """Number the leaves in a mask that is non-zero on leaf: n on the pixels of boxes[n - 1]."""
    leaf = mask.astype(bool, copy=False)
    runs = Runs.pack(leaf)
    instances = number_leaves(runs, leaf)
    return instances.unpack(), boxes_of(instances)


def number_leaves(runs: Runs, leaf: NDArray[np.bool_]) -> Runs:
    """The leaf number of each of `runs`, none of which may cross the edge of `leaf`."""
    count, labels = cv2.connectedComponents(np.ascontiguousarray(leaf).view(np.uint8))
    regions = runs.holding(labels.ravel()[runs.starts])
    areas = regions.areas(count)
    areas[0] = 0
    # The typical leaf is the one that holds the median leaf pixel, which specks cannot shift.
    ranked = np.sort(areas)
    typical = ranked[np.searchsorted(ranked.cumsum(), ranked.sum() / 2)]
    kept = areas >= max(SPECK_SHARE_OF_LEAF * typical, SPECK_SHARE_OF_PHOTO * leaf.size)
    numbers = (kept.cumsum() * kept).astype(np.uint16)
    return runs.holding(numbers[regions.values])


def boxes_of(instances: Runs) -> list[Box]:
    """The box of each leaf, where leaves are numbered from 1 with no gaps."""
    boxes = instances.boxes(int(instances.values.max()))
    return [(x0, y0, x1, y1) for x0, y0, x1, y1 in boxes.tolist()]


def box_ious(first_xyxy: ArrayLike, second_xyxy: ArrayLike) -> NDArray[np.float64]:
    """(first, second) IoUs, from 0 to 1."""
    first, second = (np.array(boxes, float).reshape(-1, 4) for boxes in (first_xyxy, second_xyxy))
    for boxes in first, second:
        boxes[:, 2:] -= boxes[:, :2]
    return np.reshape(coco_mask.iou(first, second, [0] * len(second)), (len(first), len(second)))
