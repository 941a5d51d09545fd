"""One coarse outline for each leaf: from its box, or from the regions of the whole photo."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import cv2
import numpy as np
from numpy.typing import NDArray

from mm_leafdisease.tool.cascade.detection import Boxes, box_sides
from mm_leafdisease.tool.cascade.stage import Floats, Outputs, Stage, log_odds, sigmoid
from mm_leafdisease.tool.imaging.crops import box_view, widen
from mm_leafdisease.tool.imaging.frame import Frame
from mm_leafdisease.tool.imaging.photo import Photo
from mm_leafdisease.tool.imaging.regions import leaf_regions
from mm_leafdisease.tool.structures import LEAF, Pixels

NOT_LEAF = -8.0  # log odds
SAME_LEAF_SHARE = 0.5  # an outline that lies this much within better ones is a duplicate
LEAST_BOX_SHARE = 0.02
OUTLINED_SCORE = 0.45  # the geometric mean of the detector's score and the outline's firmness
SCRAP_SHARE = 0.05  # of the largest leaf
SURE_SCRAP = 0.9  # a scrap with a lower score is a shadow or a dark corner
THIN_PX = 7  # a leaf no thicker than this in the network's input asks for a closer look
MOST_ZOOM, MOST_ZOOM_WHEN_EMPTY = 8, 4


@dataclass(frozen=True, eq=False)
class Outline:
    """Where one leaf is: the log odds, over `frame`, that a pixel is its own."""

    odds: Floats
    frame: Frame
    score: float
    outputs: Outputs = field(default_factory=dict)  # of the network, if it saw this leaf alone

    @cached_property
    def mask(self) -> Pixels:
        return (self.odds > 0).view(np.uint8)

    @cached_property
    def bounds(self) -> NDArray[np.float64]:
        x, y, width, height = cv2.boundingRect(self.mask)
        return self.frame.window((x, y, x + width, y + height)).bounds

    def odds_in(self, frame: Frame) -> Floats:
        return frame.take(self.odds, self.frame, fill=NOT_LEAF)


def rival_odds(frame: Frame, rivals: Sequence[Outline]) -> Floats:
    """The best log odds that another leaf has, over `frame`."""
    odds = np.full(frame.size[::-1], NOT_LEAF, np.float32)
    x0, y0, x1, y1 = frame.bounds
    for rival in rivals:
        left, top, right, bottom = rival.bounds
        if left < x1 and right > x0 and top < y1 and bottom > y0:
            np.maximum(odds, rival.odds_in(frame), out=odds)
    return odds


def outlines_in_boxes(photo: Photo, stage: Stage, boxes: Boxes, scores: NDArray) -> list[Outline]:
    """The leaf that each box is for, best first, without duplicates or false alarms."""
    frames = [box_view(box, stage.spec.sizing) for box in boxes]
    outputs = stage.run([frame.cut(photo) for frame in frames])
    candidates = []
    for frame, output, score in zip(frames, outputs, scores, strict=True):
        outline = _without_strays(Outline(_leaf_odds(output, frame), frame, score, output))
        if outline.mask.mean() > LEAST_BOX_SHARE:
            candidates.append(replace(outline, score=math.sqrt(score * _firmness(outline))))
    outlines: list[Outline] = []
    for outline in sorted(candidates, key=lambda outline: -outline.score):
        taken = outline.mask & (rival_odds(outline.frame, outlines) > 0)
        if outline.score >= OUTLINED_SCORE and taken.mean() < SAME_LEAF_SHARE * outline.mask.mean():
            outlines.append(outline)
    return outlines


def outlines_in_photo(photo: Photo, stage: Stage) -> list[Outline]:
    """Each connected leaf region, looking closer while they are small in the frame."""
    outlines: list[Outline] = []
    zoom = 1
    while True:
        frame = box_view((0, 0, *photo.size), stage.spec.sizing.zoomed(zoom), margin=0)
        (output,) = stage.run([frame.cut(photo, fill=None)])
        outlines = _regions(_leaf_odds(output, frame), frame) or outlines
        if not stage.spec.sizing.flexible or frame.scale > 0.75:
            return outlines
        if outlines:
            thickness = np.median([_thickness(outline) for outline in outlines]) * frame.scale
            sides = box_sides(np.array([outline.bounds for outline in outlines])) * frame.scale
            small = thickness <= THIN_PX or np.median(sides) < 0.3 * stage.spec.side
        if zoom >= (MOST_ZOOM if outlines else MOST_ZOOM_WHEN_EMPTY) or (outlines and not small):
            return outlines
        zoom *= 2


def _leaf_odds(output: Outputs, frame: Frame) -> Floats:
    return cv2.resize(log_odds(output["logits"], LEAF), frame.size)


def _firmness(outline: Outline) -> float:
    """0 to 1. A box with no leaf in it gets an outline that the network is unsure of."""
    return np.count_nonzero(outline.odds > 2) / np.count_nonzero(outline.odds > -2)


def _thickness(outline: Outline) -> float:
    depth = cv2.distanceTransform(outline.mask, cv2.DIST_L2, 3)
    return 2 * float(depth.max()) / outline.frame.scale


def _regions(odds: Floats, frame: Frame) -> list[Outline]:
    instances, boxes = leaf_regions(_with_scraps_joined(odds > 0))
    outlines = []
    for number, (x0, y0, x1, y1) in enumerate(boxes, 1):
        x0, y0, x1, y1 = np.clip([x0 - 4, y0 - 4, x1 + 4, y1 + 4], 0, frame.size * 2)
        own = instances[y0:y1, x0:x1] == number
        window = odds[y0:y1, x0:x1]
        window = np.where(own, window, -np.abs(window))
        score = sigmoid(float(window[own].mean()))
        if window.max() > 0:
            outlines.append(Outline(window, frame.window((x0, y0, x1, y1)), score))
    least_px = SCRAP_SHARE * max((np.count_nonzero(each.mask) for each in outlines), default=0)
    return [o for o in outlines if o.score >= SURE_SCRAP or np.count_nonzero(o.mask) >= least_px]


def _with_scraps_joined(leaf: NDArray[np.bool_]) -> Pixels:
    """A stalk or a tip often comes out just apart from its leaf, and is not a second one."""
    count, parts, stats, _ = cv2.connectedComponentsWithStats(leaf.view(np.uint8))
    if count <= 2:
        return leaf.view(np.uint8)
    areas = stats[:, cv2.CC_STAT_AREA]
    large = areas >= SCRAP_SHARE * areas[1:].max()
    large[0] = False
    near = np.unique(parts[(widen(large[parts].view(np.uint8), 3) > 0) & leaf])
    scraps = np.isin(parts, near[~large[near]]).view(np.uint8)
    return leaf.view(np.uint8) | (widen(scraps, 3) & widen(large[parts].view(np.uint8), 3))


def _without_strays(outline: Outline) -> Outline:
    """Drop scraps of the neighbours, but keep a part that another leaf cuts off."""
    count, parts, stats, _ = cv2.connectedComponentsWithStats(outline.mask)
    if count <= 2:
        return outline
    areas = stats[:, cv2.CC_STAT_AREA]
    stray = areas < 0.1 * areas[1:].max()
    stray[0] = False
    odds = np.where(widen(stray[parts].view(np.uint8), 1), -np.abs(outline.odds), outline.odds)
    return replace(outline, odds=odds)
