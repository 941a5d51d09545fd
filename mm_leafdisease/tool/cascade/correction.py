"""An adapted model's lesions: the network's logit and the photo's own colours, weighed anew."""

import math
from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np
from numpy.typing import ArrayLike, NDArray

from mm_leafdisease.tool.cascade.leaf import LeafPrediction
from mm_leafdisease.tool.cascade.stage import Floats, binary_logits
from mm_leafdisease.tool.imaging.frame import Frame
from mm_leafdisease.tool.imaging.photo import Photo
from mm_leafdisease.tool.structures import FIRST_LESION, LEAF, CellMask, Pixels

MAX_LOGIT = 8  # beyond this a network is no more often right
EDGE = 0.005  # of the root of the leaf's area: colours there are mixed with the backdrop's
MAX_CELLS = 16_000_000

# From OpenCV's 8-bit Lab to (L* − 50, a*, b*) ÷ 10.
_LAB_SCALE, _LAB_OFFSET = np.array([[1 / 25.5, 0.1, 0.1], [-5, -12.8, -12.8]], np.float32)


@dataclass(frozen=True, eq=False)
class LeafPixels:
    """What a correction sees of each pixel in a leaf's box."""

    frame: Frame
    cell_px: int
    inside: Pixels  # 1 on the leaf
    edge: Pixels  # the structuring element that takes its edge off
    logits: Floats
    lab: Pixels

    @classmethod
    def of(cls, leaf: LeafPrediction, mask: CellMask, photo: Photo) -> Self:
        assert leaf.logits is not None
        x0, y0, x1, y1 = mask.box_xyxy
        cell_px = 1
        while cell_px < mask.cell_px and (x1 - x0) * (y1 - y0) > MAX_CELLS * cell_px**2:
            cell_px *= 2
        width, height = math.ceil((x1 - x0) / cell_px), math.ceil((y1 - y0) / cell_px)
        frame = Frame.of_box((x0, y0, x0 + width * cell_px, y0 + height * cell_px), (width, height))
        zoom = mask.cell_px // cell_px
        inside = (mask.cells > 0).view(np.uint8).repeat(zoom, 1)[:, :width].repeat(zoom, 0)[:height]
        edge = np.ones((2 * round(EDGE * math.sqrt(np.count_nonzero(inside))) + 1,) * 2, np.uint8)
        logits = frame.take(binary_logits(leaf.logits, FIRST_LESION), _frame_of(leaf), fill=None)
        lab = to_lab(frame.cut(photo, fill=None))
        return cls(frame, cell_px, inside, edge, logits.clip(-MAX_LOGIT, MAX_LOGIT), lab)

    def interior(self, edges: int = 1) -> Pixels:
        """1 on the leaf, less this many widths of its edge."""
        return cv2.erode(self.inside, self.edge, iterations=edges, borderValue=0)


def to_lab(bgr: Pixels) -> Pixels:
    """Slightly smoothed, so that sensor noise makes no lesions."""
    return cv2.GaussianBlur(cv2.cvtColor(bgr, cv2.COLOR_BGR2Lab), (3, 3), 0)


def features(logits: ArrayLike, lab: Pixels) -> Floats:
    """(N, 5) for N pixels: what a correction's five weights multiply."""
    rows = np.ones((len(lab), 5), np.float32)
    rows[:, 0], rows[:, 1:4] = logits, lab * _LAB_SCALE + _LAB_OFFSET
    return rows


def correct_lesions(
    leaf: LeafPrediction, mask: CellMask, photo: Photo, weights: NDArray[np.float32]
) -> CellMask:
    """`mask` with the same outline and corrected lesions. `leaf.logits` are corrected too."""
    assert leaf.logits is not None
    pixels, source = LeafPixels.of(leaf, mask, photo), _frame_of(leaf)
    # The same sum as `features(...) @ weights`, without five floats for every pixel.
    scores = pixels.logits * weights[0] + (weights[1:4] @ _LAB_OFFSET + weights[4])
    for channel, weight in zip(cv2.split(pixels.lab), weights[1:4] * _LAB_SCALE, strict=True):
        scores += channel * weight
    # On the edge, a lesion counts only as the end of one further in.
    reach = cv2.dilate(pixels.interior() & (scores > 0), pixels.edge)
    scores[(scores > 0) & (reach == 0)] = -MAX_LOGIT

    ids: np.uint8 | Pixels = np.uint8(FIRST_LESION)
    if len(leaf.logits) > FIRST_LESION + 1:
        kinds = leaf.logits[FIRST_LESION:].argmax(0).astype(np.uint8) + FIRST_LESION
        ids = pixels.frame.take(kinds, source, fill=None, ids=True)
    cells = pixels.inside * np.where(scores > 0, ids, np.uint8(LEAF))
    corrected = source.take(scores, pixels.frame, fill=None)
    leaf.logits[FIRST_LESION:] += corrected - binary_logits(leaf.logits, FIRST_LESION)
    return CellMask(cells=cells, box_xyxy=mask.box_xyxy, cell_px=pixels.cell_px)


def merge_lesion_classes(logits: Floats) -> Floats:
    """Background, leaf, and one class for all lesions."""
    return np.stack([*logits[:FIRST_LESION], logits[LEAF] + binary_logits(logits, FIRST_LESION)])


def _frame_of(leaf: LeafPrediction) -> Frame:
    assert leaf.logits is not None
    return leaf.frame.resized((leaf.logits.shape[2], leaf.logits.shape[1]))
