"""What light and lenses do to a picture."""

import cv2
import numpy as np
from numpy.random import Generator

from mm_leafdisease.tool.augmentation.noise import blend, log_uniform, smooth_noise, texture
from mm_leafdisease.tool.structures import Pixels

LUMA = np.array([0.114, 0.587, 0.299])
WARM_LIGHT = np.array([-0.7, -0.05, 0.25])  # log gains of a tungsten lamp, left uncorrected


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
    return blend(cv2.transform(pixels, np.diag(passed)), pixels, shadow)


def glare(rng: Generator, pixels: Pixels, leaf_px: float) -> Pixels:
    """A flash or the sun, mirrored by a waxy leaf."""
    height, width = pixels.shape[:2]
    radii = leaf_px * log_uniform(rng, 0.04, 0.25) * rng.uniform(0.6, 1.6, 2)
    across, down = (
        np.exp(-0.5 * ((np.arange(edge) - edge * rng.uniform(0.2, 0.8)) / radius) ** 2)
        for edge, radius in zip((width, height), radii, strict=True)
    )
    sparkle = 1 + rng.uniform(0, 0.4) * texture(rng, (width, height), log_uniform(rng, 1, 6))
    opacity = np.clip(rng.uniform(100, 380) * np.outer(down, across) * sparkle, 0, 250)
    return blend(np.full_like(pixels, 255), pixels, opacity)


def soften(rng: Generator, pixels: Pixels, most_px: float) -> Pixels:
    return cv2.GaussianBlur(pixels, (0, 0), rng.uniform(0.4, most_px))


def grain(rng: Generator, pixels: Pixels) -> Pixels:
    """Sensor noise, or the scales and hairs of a healthy leaf."""
    noise = rng.uniform(2, 12) * texture(rng, pixels.shape[1::-1], log_uniform(rng, 0.7, 3.5))
    return cv2.add(pixels, cv2.merge([noise] * 3), dtype=cv2.CV_8U)


def colour_cast(rng: Generator, pixels: Pixels) -> Pixels:
    """A lamp, a sunset or blue shade."""
    warmth = rng.uniform(0.3, 1.2) if rng.random() < 0.7 else rng.uniform(-0.5, -0.2)
    return cv2.transform(pixels, np.diag(np.exp(warmth * WARM_LIGHT + rng.normal(0, 0.04, 3))))


def photograph(rng: Generator, pixels: Pixels, *, outdoors: bool) -> Pixels:
    if rng.random() < (0.35 if outdoors else 0.1):
        pixels = dapple(rng, pixels)
    if rng.random() < (0.25 if outdoors else 0.1):
        pixels = soften(rng, pixels, 1.3)
    return expose(rng, pixels)
