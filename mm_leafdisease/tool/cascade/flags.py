"""The reasons not to trust a leaf's row that can be read from its shape and sharpness."""

import math
from collections.abc import Iterator
from itertools import compress

import cv2
import numpy as np

from mm_leafdisease.tool.cascade.leaf import LeafPrediction
from mm_leafdisease.tool.cascade.leaf_search import SURE_SCORE
from mm_leafdisease.tool.structures import Flag, LeafResult, Pixels

SMALL_AREA_PX = 50**2
CUT_SHARE = 0.05  # of the whole leaf: a tip or a stalk outside the photo is less
MIN_SHARPNESS = 1.45
HIDDEN_SHARE = 0.4
UNDECIDED_PCT = 2


def flags_of(
    leaf: LeafResult, prediction: LeafPrediction, *, from_detector: bool, told_apart: bool
) -> Iterator[Flag]:
    x0, y0, x1, y1 = leaf.box_xyxy
    area = leaf.leaf_area_px or (x1 - x0) * (y1 - y0)
    if (leaf.leaf_area_px or from_detector) and _is_cut_off(leaf):
        yield Flag.CUT_OFF
    if prediction.outputs.get("hidden", 0) > 0.5 or (
        told_apart and prediction.covered_share > HIDDEN_SHARE
    ):
        yield Flag.HIDDEN
    if (
        prediction.outline
        and not (from_detector or told_apart)
        and _is_several(prediction.outline.mask)
    ):
        yield Flag.TOUCHING
    if area < SMALL_AREA_PX:
        yield Flag.SMALL
    elif sharpness(prediction) < MIN_SHARPNESS:
        yield Flag.BLURRED
    if told_apart and (leaf.score or 1) < SURE_SCORE:
        yield Flag.UNCERTAIN
    undecided = leaf.uncertainty or 0
    if told_apart and undecided > 0.5 and undecided * (leaf.severity_pct or 0) > UNDECIDED_PCT:
        yield Flag.AMBIGUOUS


def sharpness(prediction: LeafPrediction) -> float:
    """How much weaker the leaf's edges get when blurred: 1 if they are blurred already."""
    grey = cv2.cvtColor(prediction.crop, cv2.COLOR_BGR2GRAY)
    inside = cv2.resize(prediction.inside, grey.shape[::-1], interpolation=cv2.INTER_NEAREST)
    inside = cv2.erode(inside, np.ones((11, 11), np.uint8))
    if not inside.any():
        return math.inf
    pictures = grey, cv2.GaussianBlur(grey, (9, 9), 2)
    sharp, soft = (
        math.hypot(
            *(cv2.norm(slope, cv2.NORM_L2, inside) for slope in cv2.spatialGradient(picture))
        )
        for picture in pictures
    )
    return sharp / soft if soft else 1.0


def _is_cut_off(leaf: LeafResult) -> bool:
    x0, y0, x1, y1 = leaf.box_xyxy
    width, height = leaf.photo_size
    near = max(2, 0.002 * max(width, height))
    touches = (x0 <= near, y0 <= near, x1 >= width - near, y1 >= height - near)
    if leaf.classes is None or leaf.leaf_area_px is None or not any(touches):
        return any(touches)  # a box does not show how much is missing
    heights, widths = (np.count_nonzero(leaf.classes.cells, axis) for axis in (0, 1))
    profiles = heights, widths, heights[::-1], widths[::-1]
    missing = sum(map(_area_beyond, compress(profiles, touches)))
    return missing > CUT_SHARE * (missing + int(widths.sum()))


def _area_beyond(widths: np.ndarray) -> float:
    """The area past the photo's edge, from the leaf's widths going inward from that edge.

    The leaf is taken to close as a parabola, along which the squared width falls evenly to 0.
    """
    depth = max(len(widths) // 6, 2)
    if len(widths) <= depth:
        return 0.0
    growth, chord_squared = np.polyfit(np.arange(1, depth + 1), widths[1 : depth + 1] ** 2.0, 1)
    chord = math.sqrt(max(chord_squared, 0))
    beyond = min(chord**2 / max(growth, 1e-9), 3 * chord)  # a stalk or a grass blade never closes
    return float(2 / 3 * chord * beyond)


def _is_several(mask: Pixels) -> bool:
    """Whether the region has two thick parts with a waist between, or is two blades crossed."""
    mask = cv2.copyMakeBorder(mask, 1, 1, 1, 1, cv2.BORDER_CONSTANT, value=(0,))
    contour = max(cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0], key=len)
    solidity = cv2.contourArea(contour) / max(cv2.contourArea(cv2.convexHull(contour)), 1)
    filled = cv2.fillPoly(np.zeros_like(mask), [contour], (1,))
    depth = cv2.distanceTransform(filled, cv2.DIST_L2, 3)
    thickest = float(depth.max())
    if thickest < 3:
        return False
    for level in (0.25, 0.45, 0.65):
        _, parts = cv2.connectedComponents((depth > level * thickest).view(np.uint8))
        if len(np.unique(parts[depth > (level + 0.15) * thickest])) > 1:
            return True
    return solidity < 0.7
