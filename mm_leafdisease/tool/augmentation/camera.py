"""What light and lenses do to a picture. Hue is barely touched: it is what a lesion is."""

import cv2
import numpy as np
from numpy.random import Generator

from mm_leafdisease.tool.augmentation.noise import smooth_noise
from mm_leafdisease.tool.structures import Pixels

LUMA = np.array([0.114, 0.587, 0.299])
SHADOWED = 0.5  # the share of pictures that get a `cast_shadow`, when leaves are few


def expose(rng: Generator, pixels: Pixels, strength: float = 1.0) -> Pixels:
    """Change exposure, white balance and saturation; now and then, underexpose badly."""
    gain = np.exp(strength * (rng.normal(0, 0.15) + rng.normal(0, 0.035, 3)))
    if rng.random() < 0.12 * strength:
        gain *= rng.uniform(0.45, 0.7)
    saturation = np.exp(rng.normal(0, 0.1 * strength))
    mixing = saturation * np.eye(3) + (1 - saturation) * LUMA
    return cv2.transform(pixels, gain[:, None] * mixing)


def dapple(rng: Generator, pixels: Pixels) -> Pixels:
    """Uneven light, from a soft gradient to the hard shadows of other leaves."""
    field = smooth_noise(rng, (pixels.shape[1], pixels.shape[0]), rng.integers(2, 6))
    shadow = np.clip(0.5 + field * np.float32(rng.choice([0.3, 0.3, 1, 6])), 0, 1)
    depth = rng.uniform(0.15, 0.55)
    light = cv2.convertScaleAbs(shadow, alpha=-128 * depth, beta=128 * (1 + depth / 3))
    return cv2.multiply(pixels, cv2.merge([light] * 3), scale=1 / 128)


def cast_shadow(rng: Generator, pixels: Pixels, leaf: Pixels) -> Pixels:
    """The dark, often brown band beside a curled leaf, which looks like a lesion on its edge."""
    shift = np.c_[np.eye(2), rng.uniform(-9, 9, 2)]
    moved = cv2.warpAffine(leaf * 255, shift, leaf.shape[::-1], borderMode=cv2.BORDER_REPLICATE)
    shadow = cv2.blur(moved, (int(rng.integers(2, 10)),) * 2) * (1 - leaf)
    passed = rng.uniform(0.1, 0.6) ** (1 + rng.random() * np.array([0.7, 0.3, 0]))
    weight = shadow.astype(np.float32)
    return cv2.blendLinear(cv2.transform(pixels, np.diag(passed)), pixels, weight, 255 - weight)


def soften(rng: Generator, pixels: Pixels, most_px: float) -> Pixels:
    return cv2.GaussianBlur(pixels, (0, 0), rng.uniform(0.4, most_px))


def photograph(rng: Generator, pixels: Pixels, *, outdoors: bool) -> Pixels:
    if rng.random() < (0.35 if outdoors else 0.1):
        pixels = dapple(rng, pixels)
    if rng.random() < (0.25 if outdoors else 0.1):
        pixels = soften(rng, pixels, 1.3)
    return expose(rng, pixels)
