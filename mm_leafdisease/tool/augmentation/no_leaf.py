"""Drawn stand-ins for what no labelled set shows: a street, a desk, an animal."""

import cv2
import numpy as np
from numpy.random import Generator

from mm_leafdisease.tool.augmentation.noise import (
    blend,
    log_uniform,
    pick,
    shade_of,
    texture,
    tinted,
)
from mm_leafdisease.tool.augmentation.props import any_colour
from mm_leafdisease.tool.structures import Pixels

COATS = (150, 185, 215), (70, 120, 180), (40, 60, 90), (150, 150, 150), (200, 215, 230)


def made_thing(rng: Generator, pixels: Pixels, thing_px: float) -> None:
    """Draw a rounded body with panels, bars, lamps and lettering."""
    size = np.array(pixels.shape[1::-1])
    centre, extent = rng.uniform(0.15, 0.85, 2) * size, thing_px * rng.uniform(0.6, 1.4, 2)
    angle = rng.normal(0, 4) if rng.random() < 0.7 else rng.uniform(0, 180)
    mask, paint = np.zeros(pixels.shape[:2], np.uint8), _paint(rng)
    for _ in range(rng.integers(1, 4)):
        _shape(rng, mask, centre + rng.normal(0, 0.15, 2) * extent, extent, angle, [255.0])
    mask = cv2.medianBlur(mask, 2 * int(rng.integers(8)) + 1)
    thing = tinted(np.ones(mask.shape, np.float32), paint)
    for share in np.sort(rng.uniform(0.2, 0.85, rng.integers(4, 25)) ** 2)[::-1]:
        at, part = centre + rng.uniform(-0.5, 0.5, 2) * extent, share * extent
        grey = [rng.uniform(0, 255)] * 3
        colour = pick(rng, [_paint(rng), grey, shade_of(rng, paint, 0.4)])
        kind = rng.random()
        if kind < 0.6:
            _shape(rng, thing, at, part * rng.uniform(0.3, 1.5, 2), angle, colour)
        elif kind < 0.9:
            axis = rng.permutation([0, 1])
            for offset in np.linspace(-0.5, 0.5, rng.integers(1, 8)):
                bar = np.maximum(2 * part * axis, rng.uniform(1, 3))
                _shape(rng, thing, at + offset * part * axis[::-1], bar, angle, colour)
        else:
            text = "".join(map(chr, rng.integers(65, 91, 6)))
            cv2.putText(thing, text, at.astype(int).tolist(), 0, part[1] / 60 + 0.2, colour)
    light = 1 + rng.uniform(0, 0.25) * texture(rng, tuple(size), log_uniform(rng, 6, 60))
    thing = cv2.multiply(thing, cv2.merge([light] * 3), dtype=cv2.CV_8U)
    pixels[:] = blend(thing, pixels, cv2.blur(mask, (2, 2)))


def furry_thing(rng: Generator, pixels: Pixels, thing_px: float) -> None:
    """Draw a lumpy coat with a soft edge, which a dead leaf has not."""
    size = pixels.shape[1], pixels.shape[0]
    centre, mask = rng.uniform(0.3, 0.7, 2) * size, np.zeros(pixels.shape[:2], np.uint8)
    for _ in range(rng.integers(3, 8)):
        at, axes = centre + rng.normal(0, 0.2, 2) * thing_px, rng.uniform(0.2, 0.7, 2) * thing_px
        cv2.ellipse(mask, (at.tolist(), axes.tolist(), rng.uniform(0, 180)), 255, -1)
    stroke = np.eye(5, dtype=np.float32)[:: rng.choice([-1, 1])] / 3
    hair = cv2.filter2D(texture(rng, size, 1), -1, stroke)
    bands = np.sin(rng.uniform(1, 4) * texture(rng, size, 0.3 * thing_px) + hair / 2)
    light = 1 - rng.uniform(0, 1) * (bands - 0.2).clip(0) + rng.uniform(0.03, 0.15) * hair
    coat = tinted(light, shade_of(rng, pick(rng, COATS), 0.12))
    for _ in range(rng.integers(4)):
        eye = (centre + rng.normal(0, 0.12, 2) * thing_px).astype(int).tolist()
        cv2.circle(coat, eye, max(round(0.03 * thing_px), 1), (25, 25, 25), -1, cv2.LINE_AA)
    opacity = (cv2.blur(mask, (5, 5)) * (1 + 0.3 * hair) * 1.3).clip(0, 255)
    pixels[:] = blend(coat, pixels, np.maximum(opacity, cv2.erode(mask, np.ones((5, 5)))))


def _paint(rng: Generator) -> list[float]:
    """Never a leaf's green: a scanned grass blade is a flat green bar too."""
    blue, green, red = any_colour(rng)
    return [green, blue, red] if green > max(blue, 0.85 * red) else [blue, green, red]


def _shape(
    rng: Generator,
    canvas: Pixels,
    centre: np.ndarray,
    extent: np.ndarray,
    angle: float,
    colour: list[float],
) -> None:
    box = centre.tolist(), extent.tolist(), angle
    if rng.random() < 0.3:
        cv2.ellipse(canvas, box, colour, -1, cv2.LINE_AA)
    else:
        cv2.fillPoly(canvas, [cv2.boxPoints(box).astype(np.int32)], colour, cv2.LINE_AA)
