"""Random fields and colours that drawings are made of."""

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray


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


def shade_of(rng: Generator, bgr: tuple[int, int, int], spread: float = 0.25) -> list[float]:
    """A colour like `bgr`, varying more in brightness than in hue."""
    gain = np.exp(rng.normal(0, spread) + rng.normal(0, spread / 3, 3))
    return np.clip(gain * bgr, 0, 255).tolist()


def to_pixels(values: NDArray[np.floating]) -> NDArray[np.uint8]:
    return np.clip(values, 0, 255).astype(np.uint8)
