"""Photos shrunk for looking at."""

from collections.abc import Sequence
from statistics import median

import cv2
import numpy as np

from mm_leafdisease.tool.imaging.photo import Photo
from mm_leafdisease.tool.structures import Box, Pixels

# Long sides, in pixels.
_LEAST_LEAF = 200
_LEAST_VIEW, _AMPLE_VIEW, _MOST_VIEW = 480, 800, 4096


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
    return shrunk(pixels, 1 / factor)


def encode_jpeg(pixels: Pixels, *, quality: int = 88, thin_lines: bool = True) -> bytes:
    # Halving the colour's resolution, as JPEG does by default, would wash out thin outlines.
    full_colour = (cv2.IMWRITE_JPEG_SAMPLING_FACTOR, cv2.IMWRITE_JPEG_SAMPLING_FACTOR_444)
    options = (cv2.IMWRITE_JPEG_QUALITY, quality, *(full_colour if thin_lines else ()))
    return cv2.imencode(".jpg", pixels, options)[1].tobytes()


def shrunk(pixels: Pixels, scale: float) -> Pixels:
    if scale >= 1:
        return pixels
    scale_y, scale_x = (max(scale, 1 / side) for side in pixels.shape[:2])
    small = cv2.resize(pixels, None, fx=scale_x, fy=scale_y, interpolation=cv2.INTER_AREA)
    return np.asarray(small, np.uint8)
