"""Photos shrunk for looking at, and close-ups of single leaves."""

from collections.abc import Sequence
from math import ceil, floor
from statistics import median

import cv2
import numpy as np

from mm_leafdisease.tool.imaging.overlay import draw_leaf
from mm_leafdisease.tool.imaging.photo import Photo
from mm_leafdisease.tool.structures import Box, CellMask, Pixels

# Long sides, in pixels.
_LEAST_LEAF = 200
_LEAST_VIEW, _AMPLE_VIEW, _MOST_VIEW = 480, 800, 4096
_CLOSE_UP = 480
_MARGIN = 0.05


def view_of(photo: Photo, boxes: Sequence[Box]) -> Pixels:
    """The whole photo, large enough to check these leaves on. Mostly the decode it already has."""
    side = max(photo.size)
    leaf_side = median([max(x1 - x0, y1 - y0) for x0, y0, x1, y1 in boxes] or [side])
    needed = min(max(_LEAST_VIEW, side * _LEAST_LEAF / max(leaf_side, 1)), _MOST_VIEW, side)
    pixels = photo.pixels(needed / side)
    # Shrinking by a whole factor is several times faster than by any other.
    factor = min(int(max(pixels.shape[:2]) / max(needed, _AMPLE_VIEW)), min(pixels.shape[:2]))
    if factor < 2:
        return pixels
    return _shrunk(pixels, 1 / factor)


def close_up(
    view: Pixels, photo_size: tuple[int, int], box: Box, classes: CellMask | None, *, boxed: bool
) -> tuple[bytes, bytes]:
    """JPEGs of one leaf in `view`: as photographed, and with its overlay."""
    scale = np.divide(view.shape[1::-1], photo_size)
    corners = np.reshape(box, (2, 2)) * scale
    margin = _MARGIN * (corners[1] - corners[0]).max() + 1
    left, top = (max(0, floor(value - margin)) for value in corners[0])
    right, bottom = (ceil(value + margin) for value in corners[1])
    crop = view[top:bottom, left:right]
    shrink = min(1, _CLOSE_UP / max(crop.shape[:2]))
    plain = _shrunk(crop, shrink) if shrink < 1 else crop
    drawn = plain.copy()
    (x0, y0), (x1, y1) = ((corners - (left, top)) * shrink).round().astype(int)
    draw_leaf(drawn[y0:y1, x0:x1], classes, boxed=boxed)
    return encode_jpeg(plain, quality=75), encode_jpeg(drawn, quality=75)


def encode_jpeg(pixels: Pixels, *, quality: int = 88) -> bytes:
    # Halving the colour's resolution, as JPEG does by default, would wash out thin outlines.
    full_colour = (cv2.IMWRITE_JPEG_SAMPLING_FACTOR, cv2.IMWRITE_JPEG_SAMPLING_FACTOR_444)
    options = (cv2.IMWRITE_JPEG_QUALITY, quality, *full_colour)
    return cv2.imencode(".jpg", pixels, options)[1].tobytes()


def _shrunk(pixels: Pixels, scale: float) -> Pixels:
    scale_y, scale_x = (max(scale, 1 / side) for side in pixels.shape[:2])
    small = cv2.resize(pixels, None, fx=scale_x, fy=scale_y, interpolation=cv2.INTER_AREA)
    return np.asarray(small, np.uint8)
