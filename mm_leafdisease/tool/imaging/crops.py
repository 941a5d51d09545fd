"""What each network is shown. Training and prediction both frame their crops here."""

import math
from dataclasses import dataclass
from typing import Literal

import cv2
import numpy as np
from numpy.typing import ArrayLike

from mm_leafdisease.tool.imaging.frame import Frame
from mm_leafdisease.tool.structures import Pixels

BOX_MARGIN = 0.1  # of the box, on each side: detectors clip tips
RIM = 0.025  # of a cut-out's side: the band around an outline in which the true edge may lie
PAD_GREY = 114
THINNEST, LONGEST = 0.375, 8  # of the side: limits for the crop of a long, thin leaf


@dataclass(frozen=True)
class Sizing:
    """How a network's input size follows from what it is to see.

    `area`: about side² pixels in the subject's own proportions. `stretch`: a square.
    `pad`: the longer edge is `side`, padded to a square. `trim`: the same, padded less.
    """

    side: int
    shape: Literal["area", "stretch", "pad", "trim"] = "area"

    @property
    def flexible(self) -> bool:
        """Whether the network takes more than one size."""
        return self.shape in ("area", "trim")

    def zoomed(self, zoom: float) -> "Sizing":
        return Sizing(round(self.side * zoom), self.shape)

    def fit(self, width: float, height: float) -> tuple[tuple[float, float], tuple[int, int]]:
        """The extent to cover (padding included) and the input size, for a subject this large."""
        if self.shape == "stretch":
            return (width, height), (self.side, self.side)
        if self.shape == "area":
            scale = max(
                self.side / math.sqrt(width * height), THINNEST * self.side / min(width, height)
            )
            scale = min(scale, LONGEST * self.side / max(width, height))
            columns, rows = (16 * max(round(edge * scale / 16), 2) for edge in (width, height))
            return (width, height), (columns, rows)
        scale = self.side / max(width, height)
        step = 32 if self.shape == "trim" else self.side
        columns, rows = (step * math.ceil(edge * scale / step - 1e-6) for edge in (width, height))
        return (columns / scale, rows / scale), (columns, rows)


def box_view(box_xyxy: ArrayLike, sizing: Sizing, margin: float = BOX_MARGIN) -> Frame:
    """An upright crop of a box and its surroundings."""
    x0, y0, x1, y1 = np.asarray(box_xyxy, float)
    width, height = max(x1 - x0, 1), max(y1 - y0, 1)
    extent, size = sizing.fit(width * (1 + 2 * margin), height * (1 + 2 * margin))
    x0, y0 = x0 - margin * width, y0 - margin * height
    return Frame.of_box((x0, y0, x0 + extent[0], y0 + extent[1]), size)


def leaf_view(mask: Pixels, frame: Frame, sizing: Sizing) -> Frame:
    """A crop turned to lie along the leaf that is non-zero in `mask`, with room for its rim."""
    contours, _ = cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    hull = frame.points_to_photo(cv2.convexHull(np.concatenate(contours))[:, 0] + 0.5)
    moments = cv2.moments((hull - hull[0]).astype(np.float32))
    angle = math.atan2(2 * moments["mu11"], moments["mu20"] - moments["mu02"]) / 2
    axes = np.array([[math.cos(angle), math.sin(angle)], [-math.sin(angle), math.cos(angle)]])
    along = hull @ axes.T
    low, high = along.min(0), along.max(0)
    edges = high - low + 1 / frame.scale
    extent, size = sizing.fit(*(edges + 2 * RIM * math.sqrt(edges.prod())))
    return Frame.turned((low + high) / 2 @ axes, angle, extent, size)


def widen(mask: Pixels, radius: float) -> Pixels:
    """Grow a mask by a disc."""
    diameter = 2 * round(radius) + 1
    disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (diameter, diameter))
    return cv2.dilate(mask, disc)


def blank(pixels: Pixels, keep: Pixels) -> Pixels:
    """Black out whatever is zero in `keep`."""
    return cv2.copyTo(pixels, keep)
