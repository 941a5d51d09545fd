"""Random choices, fields and colours."""

import math
from collections.abc import Sequence
from functools import cache
from typing import TypeVar

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

Choice = TypeVar("Choice")
TEXTURE_PX = 256


def pick(rng: Generator, choices: Sequence[Choice]) -> Choice:
    return choices[int(rng.integers(len(choices)))]


def log_uniform(rng: Generator, low: float, high: float) -> float:
    return math.exp(rng.uniform(math.log(low), math.log(high)))


def heading(angle: float) -> NDArray[np.float64]:
    return np.array([math.cos(angle), math.sin(angle)])


def smooth_noise(
    rng: Generator, size: tuple[int, int], cells: int | np.integer
) -> NDArray[np.float32]:
    """A (height, width) field of about unit variance, with `cells` bumps along a side."""
    coarse = rng.standard_normal((cells, cells), np.float32)
    return cv2.resize(coarse, size, interpolation=cv2.INTER_CUBIC)


def fractal_noise(rng: Generator, size: tuple[int, int], roughness: float) -> NDArray[np.float32]:
    """Noise at every scale: 0 gives clouds, 1 gives grit."""
    octaves = 2 ** np.arange(2, int(np.log2(max(size))) + 1)
    weights = octaves ** (roughness - 1.0)
    weights /= np.linalg.norm(weights)
    layers = [float(w) * smooth_noise(rng, size, n) for w, n in zip(weights, octaves, strict=True)]
    return np.sum(layers, axis=0)


def texture(rng: Generator, size: tuple[int, int], grain_px: float) -> NDArray[np.float32]:
    """Noise of unit variance with blobs about `grain_px` across, cut from a stored field."""
    x, y = heading(rng.uniform(0, 7)) * 8 / grain_px
    matrix = np.array([[x, -y, 0], [y, x, 0]])
    matrix[:, 2] = rng.uniform(0, TEXTURE_PX, 2)
    flags = cv2.WARP_INVERSE_MAP | cv2.INTER_LINEAR
    field = _stored_texture(int(rng.integers(8)))
    return cv2.warpAffine(field, matrix, size, flags=flags, borderMode=cv2.BORDER_REFLECT)


@cache
def _stored_texture(number: int) -> NDArray[np.float32]:
    rng, size = np.random.default_rng(number), (TEXTURE_PX, TEXTURE_PX)
    weights = {8: 0.5, 24: 1.0, 64: 0.2 + 0.05 * number, 160: 0.04 * number}
    field = np.sum([weight * smooth_noise(rng, size, n) for n, weight in weights.items()], axis=0)
    return (field - field.mean()) / field.std()


def blend(top: NDArray[np.uint8], under: NDArray[np.uint8], opacity: NDArray) -> NDArray[np.uint8]:
    """`opacity` runs from 0 to 255."""
    weight = opacity.astype(np.float32)
    return cv2.blendLinear(top, under, weight, 255 - weight)


def tinted(light: NDArray, bgr: Sequence[float]) -> NDArray[np.uint8]:
    """One colour, times a (height, width) field."""
    return cv2.merge([cv2.convertScaleAbs(light, alpha=value) for value in bgr])


def shade_of(rng: Generator, bgr: Sequence[float], spread: float = 0.25) -> list[float]:
    """A colour like `bgr`, varying more in brightness than in hue."""
    gain = np.exp(rng.normal(0, spread) + rng.normal(0, spread / 3, 3))
    return np.clip(gain * bgr, 0, 255).tolist()


def to_pixels(values: NDArray[np.floating]) -> NDArray[np.uint8]:
    return np.clip(values, 0, 255).astype(np.uint8)
