"""Painted symptoms that labelled sets seldom show: dead parts, chlorosis and many small spots.

Each painter takes a picture of a leaf and returns the diseased picture and its lesions' opacity.
The leaf's own light and veins show through.
"""

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from mm_leafdisease.tool.augmentation.noise import (
    blend,
    heading,
    log_uniform,
    pick,
    shade_of,
    texture,
    tinted,
)
from mm_leafdisease.tool.imaging.regions import lesions_in
from mm_leafdisease.tool.structures import BACKGROUND, IGNORE, LEAF, Pixels

YELLOWS = (40, 185, 205), (30, 170, 215), (75, 200, 215), (35, 175, 180)
DEAD = (
    (135, 180, 205),
    (165, 195, 215),
    (90, 140, 180),
    (45, 80, 125),
    (30, 45, 70),
    (140, 150, 160),
)
SPOTS = (25, 35, 55), (35, 65, 120), (30, 110, 205), (50, 40, 95), (110, 160, 195), (30, 30, 30)
HALO = (5, 5)  # pixels


def dieback(rng: Generator, pixels: Pixels, leaf: Pixels, leaf_px: float) -> tuple[Pixels, Pixels]:
    """A dead or yellow tip, half, margin or blotch, up to the whole leaf."""
    height, width = leaf.shape
    kind = rng.random()
    if kind < 0.45:
        x, y = heading(rng.uniform(0, 7)).astype(np.float32)
        columns, rows = (np.arange(edge, dtype=np.float32) for edge in (width, height))
        depth = x * columns + y * rows[:, None]
        inside = depth[leaf > 0]
        depth -= np.float32(rng.uniform(inside.min(), inside.max()))
    elif kind < 0.6:
        margin = cv2.distanceTransform(leaf, cv2.DIST_L2, 3).clip(0, leaf_px)
        depth = np.float32(leaf_px * rng.uniform(0, 0.12)) - margin
    elif kind < 0.78:
        blotches = texture(rng, (width, height), 0.25 * leaf_px) - np.float32(rng.uniform(-0.5, 1))
        depth = np.float32(0.08 * leaf_px) * blotches
    else:
        depth = np.full(leaf.shape, leaf_px, np.float32)
    ragged = texture(rng, (width, height), leaf_px * log_uniform(rng, 0.03, 0.3))
    depth += np.float32(leaf_px * rng.uniform(0.005, 0.04)) * ragged
    yellow = rng.random() < 0.3
    if not yellow and rng.random() < 0.35:
        halo = np.float32(leaf_px * rng.uniform(0.01, 0.04))
        opacity = _opacity(depth + halo, float(halo))
        pixels = blend(_recoloured(rng, pixels, leaf, pick(rng, YELLOWS)), pixels, opacity)
        inner = _opacity(depth, 2)
    else:
        opacity = inner = _opacity(depth, log_uniform(rng, 1, 2 + 0.04 * leaf_px))
    dead = _recoloured(rng, pixels, leaf, pick(rng, YELLOWS if yellow else DEAD))
    return blend(dead, pixels, inner), opacity


def mottle(rng: Generator, pixels: Pixels, leaf: Pixels, leaf_px: float) -> tuple[Pixels, Pixels]:
    """Chlorotic flecks that run together, as in a rust or a mosaic."""
    size = leaf.shape[1], leaf.shape[0]
    field = texture(rng, size, leaf_px * log_uniform(rng, 0.008, 0.1))
    field += np.float32(rng.uniform(0, 0.8)) * texture(rng, size, 0.3 * leaf_px)
    field -= np.float32(rng.uniform(-1.4, 1.8))
    # The green between flecks pales too. Tissue is diseased once it is more yellow than green.
    pallor = np.float32(rng.uniform(0, 0.4))
    opacity = _opacity(field, rng.uniform(0.4, 3)) * (1 - pallor) + 255 * pallor
    pixels = blend(_recoloured(rng, pixels, leaf, pick(rng, YELLOWS)), pixels, opacity)
    opacity = _opacity(opacity - 170, 60)
    if rng.random() < 0.5:
        cores = _opacity(field + texture(rng, size, 0.01 * leaf_px) / 2 - 1.6, 0.5) & opacity
        pixels = blend(_recoloured(rng, pixels, leaf, pick(rng, SPOTS)), pixels, cores)
    return pixels, opacity


def spots(rng: Generator, pixels: Pixels, leaf: Pixels, leaf_px: float) -> tuple[Pixels, Pixels]:
    """Pustules, streaks or eyespots, some in a halo."""
    size = leaf.shape[1], leaf.shape[0]
    radius = leaf_px * log_uniform(rng, 0.005, 0.06)
    count = int(np.clip(log_uniform(rng, 0.004, 0.15) * leaf.size / (3 * radius**2), 1, 120))
    stretch, angle = (rng.uniform(1.5, 5) if rng.random() < 0.25 else 1), rng.uniform(0, 180)
    centres = (rng.random((count, 2)) * size).tolist()
    axes = 2 * radius * rng.uniform(0.5, 1.3, (count, 1)) * rng.uniform(0.8, 1.2, (count, 2))
    rings = [(1.0, pick(rng, SPOTS))]
    if rng.random() < 0.45:
        rings.insert(0, (rng.uniform(1.3, 2), pick(rng, YELLOWS)))
    if radius > 3 and rng.random() < 0.5:
        rings.append((rng.uniform(0.4, 0.8), pick(rng, DEAD)))
    ragged = np.float32(rng.uniform(0.03, 0.15)) * texture(rng, size, radius + 1)
    covered = np.zeros_like(leaf)
    for scale, colour in rings:
        drawn = np.zeros_like(leaf)
        for centre, extent in zip(centres, (axes * scale * (stretch, 1)).tolist(), strict=True):
            cv2.ellipse(drawn, (centre, extent, angle), 255, -1)
        soft = cv2.GaussianBlur(drawn, (0, 0), 0.4 + 0.25 * radius) / np.float32(255)
        opacity = _opacity(soft * (1 + 2 * ragged) - 0.45, 0.8 if scale > 1 else 0.5)
        pixels = blend(_recoloured(rng, pixels, leaf, colour), pixels, opacity)
        np.maximum(covered, opacity, out=covered)
    return pixels, covered


def paste_lesions(pixels: Pixels, classes: Pixels, donor: Pixels, donor_classes: Pixels) -> Pixels:
    """Lay the donor's lesions, with their halos, on the leaf. `classes` is updated."""
    leaf, donor_leaf = (cv2.inRange(ids, LEAF, IGNORE - 1) for ids in (classes, donor_classes))
    lesions = lesions_in(donor_classes)
    halo = cv2.blur(cv2.dilate(lesions, np.ones(HALO, np.uint8)), HALO)
    # A green halo must not cover a lesion of the host.
    free = leaf & donor_leaf & (lesions | ~lesions_in(classes))
    cv2.copyTo(donor_classes, lesions & leaf, classes)
    return blend(donor, pixels, halo & free)


def with_heavy_disease(rng: Generator, pixels: Pixels, classes: Pixels) -> Pixels:
    """A leaf with its own lesions copied over up to 80% of it, or else with a dead part."""
    leaf = (classes != BACKGROUND).view(np.uint8)
    if not leaf.any():
        return pixels
    if not lesions_in(classes).any() or rng.random() < 0.2:
        return blend(dieback(rng, pixels, leaf, leaf.sum() ** 0.5)[0], pixels, 255 * leaf)
    classes, goal = classes.copy(), rng.uniform(0.25, 0.8) * np.count_nonzero(leaf)
    for _ in range(12):
        if np.count_nonzero(lesions_in(classes)) >= goal:
            break
        shift = (rng.uniform(-0.3, 0.3, 2) * leaf.shape).astype(int)
        donor, donor_classes = (np.roll(each, shift, (0, 1)) for each in (pixels, classes))
        pixels = paste_lesions(pixels, classes, donor, donor_classes)
    return pixels


def other_green(rng: Generator, pixels: Pixels) -> Pixels:
    """Another crop's healthy green: darker, paler, bluer or a little yellower."""
    blue, red = rng.uniform(-0.15, 0.35), rng.uniform(-0.3, 0.15)
    # Only the excess of green over red is moved, so that lesions keep their colour.
    mixing = np.array([[1, 1.5 * blue, -1.5 * blue], [0, 1, 0], [0, red, 1 - red]])
    pixels = cv2.transform(pixels, mixing * log_uniform(rng, 0.6, 1.3))
    if rng.random() < 0.5:  # the dull, often very dark green of a leathery or waxy leaf
        green = pixels[..., 1]
        healthy = cv2.convertScaleAbs(cv2.subtract(green, pixels[..., 2]), alpha=25)
        dull = np.array(shade_of(rng, (76, 105, 80), 0.12)) * log_uniform(rng, 0.35, 1.1)
        light = green / np.float32(cv2.mean(green, healthy)[0] + 10)
        pixels = blend(tinted(light, list(dull)), pixels, healthy)
    return pixels


def _opacity(depth: NDArray[np.floating], softness: float) -> Pixels:
    """255 where `depth` is well above 0, and 0 where it is well below."""
    return np.clip(127.5 + depth * np.float32(255 / softness), 0, 255).astype(np.uint8)


def _recoloured(rng: Generator, pixels: Pixels, leaf: Pixels, bgr: tuple[int, int, int]) -> Pixels:
    grey = cv2.cvtColor(pixels, cv2.COLOR_BGR2GRAY)
    mean = cv2.mean(grey, leaf)[0] + 1
    light = 1 + np.float32(rng.uniform(0.2, 0.8)) * (grey / np.float32(mean) - 1).clip(-1, 0.8)
    grain = texture(rng, (grey.shape[1], grey.shape[0]), log_uniform(rng, 1.5, 12))
    light += np.float32(rng.uniform(0, 0.13)) * grain
    return tinted(light * np.float32((mean / 115) ** 0.25), shade_of(rng, bgr, 0.1))
