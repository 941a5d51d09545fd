"""Things that are photographed with leaves and are not leaves: fingers, coins, rulers, labels."""

from collections.abc import Callable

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
from mm_leafdisease.tool.structures import Pixels

Point = NDArray[np.float64]
# Draws in place at a point, pointing away along an angle, for leaves of a size; gives its mask.
Prop = Callable[[Generator, Pixels, Point, float, float], Pixels]

PALEST_SKIN, DARKEST_SKIN = np.array([190, 205, 245]), np.array([25, 42, 75])
METALS = (45, 85, 160), (60, 150, 190), (165, 165, 165), (35, 55, 95)
STALKS = (50, 130, 95), (70, 170, 150), (30, 55, 100), (55, 45, 130), (110, 165, 190)


def finger(rng: Generator, pixels: Pixels, tip: Point, angle: float, leaf_px: float) -> Pixels:
    """A finger or a few, bare or gloved."""
    width = max(leaf_px * log_uniform(rng, 0.1, 0.35), 3)
    skin = shade_of(rng, DARKEST_SKIN + rng.random() * (PALEST_SKIN - DARKEST_SKIN), 0.1)
    colour = skin if rng.random() < 0.88 else pick(rng, [[200.0, 130, 60], [235.0, 235, 235]])
    mask = np.zeros(pixels.shape[:2], np.uint8)
    along, across = heading(angle), heading(angle + np.pi / 2)
    for number in range(pick(rng, [1, 1, 1, 2, 4])):
        start = tip + width * (number * 1.05 * across + (number > 0) * rng.uniform(0, 1) * along)
        _line(mask, start, start + 12 * width * along, 255, width)
        if rng.random() < 0.5:
            _line(mask, start + 2.5 * width * along, start + 12 * width * along, 255, 1.3 * width)
    _fill(rng, pixels, mask, colour, rounded_px=width)
    if rng.random() < 0.5:
        nail = _line(np.zeros_like(mask), tip, tip + 0.4 * width * along, 255, 0.6 * width)
        _fill(rng, pixels, nail, list(0.6 * np.array(colour) + (70, 70, 95)), rounded_px=width)
    return mask


def stalk(rng: Generator, pixels: Pixels, base: Point, angle: float, leaf_px: float) -> Pixels:
    mask = np.zeros(pixels.shape[:2], np.uint8)
    width, step = leaf_px * log_uniform(rng, 0.02, 0.07), leaf_px * rng.uniform(0.05, 0.25)
    bend = rng.normal(0, 0.12)
    for number in range(4):
        end = base + step * heading(angle + number * bend)
        _line(mask, base, end, 255, width)
        base = end
    _fill(rng, pixels, mask, shade_of(rng, pick(rng, STALKS)), rounded_px=width)
    return mask


def coin(rng: Generator, pixels: Pixels, edge: Point, angle: float, leaf_px: float) -> Pixels:
    """A coin, a lens cap or a round marker."""
    radius = max(round(leaf_px * log_uniform(rng, 0.07, 0.4)), 2)
    centre = _whole(edge + 0.9 * radius * heading(angle))
    mask = cv2.circle(np.zeros(pixels.shape[:2], np.uint8), centre, radius, 255, -1, cv2.LINE_AA)
    colour = shade_of(rng, pick(rng, METALS)) if rng.random() < 0.7 else any_colour(rng)
    _fill(rng, pixels, mask, colour, rounded_px=radius * rng.choice([0.2, 2]))
    ink = [rng.uniform(0.5, 0.8) * value for value in colour]
    cv2.circle(pixels, centre, round(radius * rng.uniform(0.8, 1)), ink, max(radius // 12, 1))
    if rng.random() < 0.6:
        _write(rng, pixels, np.subtract(centre, (0.4 * radius, -0.3 * radius)), radius, ink, 9)
    return mask


def card(rng: Generator, pixels: Pixels, edge: Point, angle: float, leaf_px: float) -> Pixels:
    """A ruler, a label, a colour chart or a piece of tape."""
    kind = pick(rng, ["ruler", "label", "chart", "tape"])
    length = leaf_px * (rng.uniform(1.5, 4) if kind == "ruler" else rng.uniform(0.3, 1.2))
    width = leaf_px * rng.uniform(0.12, 0.3 if kind in ("ruler", "tape") else 0.6)
    along, across = length * heading(angle), width * heading(angle + np.pi / 2)
    corner = edge - across / 2
    mask = _quad(np.zeros(pixels.shape[:2], np.uint8), corner, along, across, 255)
    papers = (240, 240, 240), (70, 215, 235), (130, 185, 215)
    colour = shade_of(rng, pick(rng, papers), 0.1) if rng.random() < 0.65 else any_colour(rng)
    _fill(rng, pixels, mask, colour, rounded_px=2)
    ink = [230.0 if sum(colour) < 250 else 30.0] * 3
    if kind == "ruler":
        for number, share in enumerate(np.linspace(0, 1, rng.integers(15, 60))):
            start = corner + share * along
            _line(pixels, start, start + across * (0.25 if number % 5 else 0.5), ink, 1)
    elif kind == "label":
        _write(rng, pixels, edge + 0.3 * along, 0.5 * width, ink, 9999)
    elif kind == "chart":
        for column, row in np.ndindex(4, 3):
            start = corner + along * column / 4 + across * row / 3
            _quad(pixels, start, along / 4.5, across / 3.4, any_colour(rng))
    return mask


def any_prop(rng: Generator) -> Prop:
    return pick(rng, [finger, finger, coin, card, card, stalk])


def any_colour(rng: Generator) -> list[float]:
    return list(np.clip(rng.uniform(20, 240) + rng.normal(0, rng.choice([10, 70]), 3), 0, 255))


def _fill(
    rng: Generator, pixels: Pixels, mask: Pixels, colour: list[float], *, rounded_px: float
) -> None:
    x, y, width, height = cv2.boundingRect(mask)
    if width:
        area, reach = np.s_[y : y + height, x : x + width], max(round(rounded_px * 0.7), 1)
        rim = cv2.blur(mask, (reach, reach))[area] / np.float32(255) - 1
        grain = texture(rng, (width, height), log_uniform(rng, 2, 30))
        light = 1 + rng.uniform(0, 1) * rim + rng.uniform(0, 0.07) * grain
        pixels[area] = blend(tinted(light, colour), pixels[area], mask[area])


def _whole(point: Point) -> tuple[int, int]:
    return round(point[0]), round(point[1])


def _line(canvas: Pixels, start: Point, end: Point, colour: object, width: float) -> Pixels:
    return cv2.line(canvas, _whole(start), _whole(end), colour, max(round(width), 1), cv2.LINE_AA)


def _quad(canvas: Pixels, corner: Point, along: Point, across: Point, colour: object) -> Pixels:
    corners = np.array([corner, corner + along, corner + along + across, corner + across])
    return cv2.fillPoly(canvas, [corners.astype(np.int32)], colour, cv2.LINE_AA)


def _write(
    rng: Generator, pixels: Pixels, at: Point, height: float, ink: list[float], most: int
) -> None:
    text = str(rng.integers(most))
    cv2.putText(pixels, text, _whole(at), cv2.FONT_HERSHEY_SIMPLEX, max(height / 25, 0.2), ink)
