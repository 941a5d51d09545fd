"""One coarse outline for each leaf: from its box, or from the regions of the whole photo."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import cv2
import numpy as np
from numpy.typing import NDArray

from mm_leafdisease.tool.cascade.detection import Boxes, box_sides
from mm_leafdisease.tool.cascade.stage import Floats, Outputs, Stage, binary_logits, sigmoid
from mm_leafdisease.tool.imaging.crops import box_view, widen
from mm_leafdisease.tool.imaging.frame import Frame
from mm_leafdisease.tool.imaging.photo import Photo
from mm_leafdisease.tool.imaging.regions import leaf_regions
from mm_leafdisease.tool.structures import LEAF, Pixels

NOT_LEAF = -8.0  # logit
SAME_LEAF_SHARE = 0.5  # an outline that lies this much within better ones is a duplicate
MIN_BOX_SHARE = 0.02
OUTLINED_SCORE = 0.45  # the geometric mean of the detector's score and the outline's confidence
FRAGMENT_SHARE = 0.05  # of the largest leaf
MIN_FRAGMENT_SCORE = 0.9  # a fragment with a lower score is a shadow or a dark corner
THIN_PX = 7  # a leaf no thicker than this in the network's input asks for a closer look
MAX_ZOOM, MAX_ZOOM_WHEN_EMPTY = 8, 4


@dataclass(frozen=True, eq=False)
class Outline:
    """Where one leaf is: the logits, over `frame`, that a pixel is its own."""

    logits: Floats
    frame: Frame
    score: float
    outputs: Outputs = field(default_factory=dict)  # of the network, if it saw this leaf alone
    max_logit: float = 4  # how far it may overrule a lesion network that says background

    @cached_property
    def mask(self) -> Pixels:
        return (self.logits > 0).view(np.uint8)

    @cached_property
    def bounds(self) -> NDArray[np.float64]:
        x, y, width, height = cv2.boundingRect(self.mask)
        return self.frame.window((x, y, x + width, y + height)).bounds

    @cached_property
    def area_px(self) -> float:
        """In the photo."""
        return np.count_nonzero(self.mask) / self.frame.scale**2

    @cached_property
    def thickness_px(self) -> float:
        """In the network's input."""
        return 2 * float(cv2.distanceTransform(self.mask, cv2.DIST_L2, 3).max())

    def logits_in(self, frame: Frame) -> Floats:
        return frame.take(self.logits, self.frame, fill=NOT_LEAF)


def rival_logits(frame: Frame, rivals: Sequence[Outline]) -> Floats:
    """The best logits that another leaf has, over `frame`."""
    logits = np.full(frame.size[::-1], NOT_LEAF, np.float32)
    x0, y0, x1, y1 = frame.bounds
    for rival in rivals:
        left, top, right, bottom = rival.bounds
        if left < x1 and right > x0 and top < y1 and bottom > y0:
            np.maximum(logits, rival.logits_in(frame), out=logits)
    return logits


def outlines_in_boxes(
    photo: Photo, stage: Stage, boxes: Boxes, scores: NDArray, *, vouches: bool
) -> list[Outline]:
    """The leaf that each box is for, best first, without duplicates.

    A network that `vouches` rules out a box by its doubt. One trained on focal loss always doubts.
    """
    frames = [box_view(box, stage.spec.sizing) for box in boxes]
    outputs = stage.run([frame.cut(photo) for frame in frames])
    candidates = []
    for frame, output, score in zip(frames, outputs, scores, strict=True):
        outline = _without_strays(Outline(_leaf_logits(output, frame), frame, score, output))
        if outline.mask.mean() > MIN_BOX_SHARE:
            joint = math.sqrt(score * _confidence(outline)) if vouches else float(score)
            if joint >= OUTLINED_SCORE or not vouches:
                candidates.append(replace(outline, score=joint))
    return without_duplicates(sorted(candidates, key=lambda outline: -outline.score))


def without_duplicates(candidates: Sequence[Outline]) -> list[Outline]:
    """Drop each outline that lies mostly within earlier ones."""
    outlines: list[Outline] = []
    for outline in candidates:
        taken = outline.mask & (rival_logits(outline.frame, outlines) > 0)
        if taken.mean() < SAME_LEAF_SHARE * outline.mask.mean():
            outlines.append(outline)
    return outlines


def outlines_in_photo(photo: Photo, stage: Stage) -> list[Outline]:
    """Each connected leaf region, looking closer while they are small in the frame."""
    outlines: list[Outline] = []
    zoom = 1
    while True:
        frame = box_view((0, 0, *photo.size), stage.spec.sizing.zoomed(zoom), margin=0)
        (output,) = stage.run([frame.cut(photo, fill=None)])
        outlines = _regions(_leaf_logits(output, frame), frame) or outlines
        if not stage.spec.sizing.flexible or frame.scale > 0.75:
            return outlines
        if outlines:
            thickness = np.median([o.thickness_px / o.frame.scale for o in outlines]) * frame.scale
            sides = box_sides(np.array([outline.bounds for outline in outlines])) * frame.scale
            small = thickness <= THIN_PX or np.median(sides) < 0.3 * stage.spec.side
        if zoom >= (MAX_ZOOM if outlines else MAX_ZOOM_WHEN_EMPTY) or (outlines and not small):
            return outlines
        zoom *= 2


def _leaf_logits(output: Outputs, frame: Frame) -> Floats:
    return cv2.resize(binary_logits(output["logits"], LEAF), frame.size)


def _confidence(outline: Outline) -> float:
    """0 to 1. A box with no leaf in it gets an outline that the network is unsure of."""
    return np.count_nonzero(outline.logits > 2) / np.count_nonzero(outline.logits > -2)


def _regions(logits: Floats, frame: Frame) -> list[Outline]:
    instances, boxes = leaf_regions(_with_fragments_joined(logits > 0))
    outlines = []
    for number, (x0, y0, x1, y1) in enumerate(boxes, 1):
        x0, y0, x1, y1 = np.clip([x0 - 4, y0 - 4, x1 + 4, y1 + 4], 0, frame.size * 2)
        own = instances[y0:y1, x0:x1] == number
        window = logits[y0:y1, x0:x1]
        window = np.where(own, window, -np.abs(window))
        score = sigmoid(float(window[own].mean()))
        if window.max() > 0:
            outlines.append(Outline(window, frame.window((x0, y0, x1, y1)), score))
    min_px = FRAGMENT_SHARE * max((np.count_nonzero(each.mask) for each in outlines), default=0)
    return [
        o for o in outlines if o.score >= MIN_FRAGMENT_SCORE or np.count_nonzero(o.mask) >= min_px
    ]


def _with_fragments_joined(leaf: NDArray[np.bool_]) -> Pixels:
    """A stalk or a tip often comes out just apart from its leaf, and is not a second one."""
    count, parts, stats, _ = cv2.connectedComponentsWithStats(leaf.view(np.uint8))
    if count <= 2:
        return leaf.view(np.uint8)
    areas = stats[:, cv2.CC_STAT_AREA]
    large = areas >= FRAGMENT_SHARE * areas[1:].max()
    large[0] = False
    near = np.unique(parts[(widen(large[parts].view(np.uint8), 3) > 0) & leaf])
    fragments = np.isin(parts, near[~large[near]]).view(np.uint8)
    return leaf.view(np.uint8) | (widen(fragments, 3) & widen(large[parts].view(np.uint8), 3))


def _without_strays(outline: Outline) -> Outline:
    """Drop fragments of the neighbours, but keep a part that another leaf cuts off."""
    count, parts, stats, _ = cv2.connectedComponentsWithStats(outline.mask)
    if count <= 2:
        return outline
    areas = stats[:, cv2.CC_STAT_AREA]
    stray = areas < 0.1 * areas[1:].max()
    stray[0] = False
    logits = np.where(
        widen(stray[parts].view(np.uint8), 1), -np.abs(outline.logits), outline.logits
    )
    return replace(outline, logits=logits)
