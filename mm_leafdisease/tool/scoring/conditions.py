"""Harder versions of a photo: the cucumber paper's test conditions, and a quarter turn.

Each takes a BGR image, a mask of its height and width (any dtype, any channels) and a random
generator, and returns new arrays. The mask moves with the image, and is 0 where new pixels come in.
"""

from collections.abc import Callable
from typing import Any

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

Array = NDArray[Any]
Condition = Callable[[Array, Array, Generator], tuple[Array, Array]]

SHIFT_SHARE = (0.05, 0.15)  # of each side
CROP_SHARE = 0.8  # of each side
OCCLUDERS = 3
OCCLUDER_RADIUS_SHARE = (0.04, 0.12)  # of the shorter side


def shift(image: Array, mask: Array, rng: Generator) -> tuple[Array, Array]:
    """Slide the photo along both axes, and fill the gap by repeating its border."""
    height, width = image.shape[:2]
    shares = rng.uniform(*SHIFT_SHARE, 2) * rng.choice([-1, 1], 2)
    down, right = int(shares[0] * height), int(shares[1] * width)
    rows, columns = np.arange(height) - down, np.arange(width) - right
    source = np.ix_(rows.clip(0, height - 1), columns.clip(0, width - 1))
    moved_mask = mask[source]
    moved_mask[(rows < 0) | (rows >= height)] = 0
    moved_mask[:, (columns < 0) | (columns >= width)] = 0
    return image[source], moved_mask


def occlusion(image: Array, mask: Array, rng: Generator) -> tuple[Array, Array]:
    """Paste ellipses of random colours over the middle of the photo."""
    height, width = image.shape[:2]
    image, mask = image.copy(), mask.copy()
    covered = np.zeros((height, width), np.uint8)
    for _ in range(OCCLUDERS):
        centre = rng.uniform(0.2, 0.8, 2) * (width, height)
        diameters = 2 * rng.uniform(*OCCLUDER_RADIUS_SHARE, 2) * min(height, width)
        ellipse = (centre.tolist(), diameters.tolist(), rng.uniform(0, 180))
        cv2.ellipse(image, ellipse, rng.integers(0, 256, 3).tolist(), cv2.FILLED)
        cv2.ellipse(covered, ellipse, (1,), cv2.FILLED)
    mask[covered.view(bool)] = 0
    return image, mask


def crop(image: Array, mask: Array, rng: Generator) -> tuple[Array, Array]:
    """Keep a window at a random place."""
    size = np.array(image.shape[:2])
    height, width = kept = np.ceil(size * CROP_SHARE).astype(int)
    top, left = rng.integers(0, size - kept, endpoint=True)
    window = np.s_[top : top + height, left : left + width]
    return image[window].copy(), mask[window].copy()


def half_brightness(image: Array, mask: Array, rng: Generator) -> tuple[Array, Array]:
    return image // 2, mask.copy()


def greyscale(image: Array, mask: Array, rng: Generator) -> tuple[Array, Array]:
    return cv2.cvtColor(cv2.cvtColor(image, cv2.COLOR_BGR2GRAY), cv2.COLOR_GRAY2BGR), mask.copy()


def quarter_turn(image: Array, mask: Array, rng: Generator) -> tuple[Array, Array]:
    """Turn the photo 90° clockwise."""
    return cv2.rotate(image, cv2.ROTATE_90_CLOCKWISE), np.rot90(mask, -1).copy()


CONDITIONS: dict[str, Condition] = {
    condition.__name__: condition
    for condition in (shift, occlusion, crop, half_brightness, greyscale, quarter_turn)
}
