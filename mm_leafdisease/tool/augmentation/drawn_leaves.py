"""Drawn leaves with drawn diseases, labelled in LabelMe's format: the demo's data."""

import json
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from mm_leafdisease.tool.augmentation.noise import fractal_noise, shade_of, smooth_noise, to_pixels
from mm_leafdisease.tool.structures import Pixels
from mm_leafdisease.utils.files import write_whole

Polygon = NDArray[np.int32]

# Colour, radius as a share of the leaf's length, and the most spots on a leaf.
DISEASES = {"rust": ((30, 140, 225), 0.035, 14), "blight": ((35, 55, 95), 0.085, 4)}


def leaf_polygon(
    rng: Generator, centre: NDArray[Any], length: float, angle: float, breadth: float = 1
) -> Polygon:
    """A pointed oval, from its base round to its base; the tip is the middle point."""
    along = np.linspace(0, 1, 25)
    half = breadth * rng.uniform(0.17, 0.3) * np.sin(np.pi * along ** rng.uniform(0.7, 1)) ** 0.9
    bend = rng.normal(0, 0.04) * np.sin(np.pi * along)
    points = np.r_[along + 1j * (bend + half), (along + 1j * (bend - half))[-2:0:-1]] - 0.5
    points = points * length * np.exp(1j * angle)
    return (np.c_[points.real, points.imag] + centre).round().astype(np.int32)


def veins_of(outline: Polygon) -> list[Polygon]:
    midrib = (outline[:25] + np.r_[outline[:1], outline[:23:-1]]) // 2
    pairs = ([midrib[n], outline[side * (n + 4)]] for n in range(1, 20, 3) for side in (1, -1))
    return [midrib, *map(np.array, pairs)]


def write_drawn_leaves(
    folder: Path, count: int, *, seed: int, leaves: int = 1, size: tuple[int, int] = (384, 288)
) -> None:
    """Write `count` photos of `leaves` separate leaves on a bench, each with its LabelMe file."""
    for number in range(count):
        rng = np.random.default_rng([seed, number])
        photo_size = (size[0] * leaves, size[1])
        grain = 1 + 0.03 * fractal_noise(rng, photo_size, 0.5)
        pixels = to_pixels(grain[..., None] * np.array(shade_of(rng, (205, 200, 195), 0.12)))
        shapes = []
        for place in range(leaves):
            centre = np.multiply(size, (place + 0.5, 0.5)) + rng.uniform(-0.03, 0.03, 2) * size
            disease = [*DISEASES, None, *DISEASES][(number * leaves + place) % 5]
            shapes += _draw_leaf(rng, pixels, centre, min(size) * rng.uniform(0.75, 0.92), disease)
        name = f"leaf_{seed}_{number:03}"
        labels: dict[str, Any] = {
            "version": "5.0.0",
            "flags": {},
            "shapes": [
                {"label": label, "points": points.tolist(), "shape_type": "polygon"}
                for label, points in shapes
            ],
            "imagePath": f"{name}.jpg",
            "imageData": None,
            "imageWidth": photo_size[0],
            "imageHeight": photo_size[1],
        }
        write_whole(folder / f"{name}.jpg", cv2.imencode(".jpg", pixels)[1].tobytes())
        write_whole(folder / f"{name}.json", json.dumps(labels))


def _draw_leaf(
    rng: Generator, pixels: Pixels, centre: NDArray[Any], length: float, disease: str | None
) -> list[tuple[str, Polygon]]:
    size = (pixels.shape[1], pixels.shape[0])
    outline = leaf_polygon(rng, centre, length, rng.uniform(0, 2 * np.pi))
    inside = cv2.fillPoly(np.zeros(size[::-1], np.uint8), [outline], 1)
    green = shade_of(rng, (45, 125, 65), 0.15)
    blade = np.full(pixels.shape, green, np.float32)
    cv2.polylines(blade, veins_of(outline), False, [1.3 * value for value in green])

    shapes = [("leaf", outline)]
    if disease:
        colour, radius, most = DISEASES[disease]
        depth = cv2.distanceTransform(inside, cv2.DIST_L2, 3)
        turn = np.linspace(0, 2 * np.pi, 16, endpoint=False)
        for _ in range(rng.integers(1, most + 1)):
            reach = radius * length * rng.uniform(0.6, 1.2)
            middle = rng.choice(np.argwhere(depth > 1.2 * reach))[::-1]
            radii = reach * (1 + 0.15 * np.sin(rng.integers(2, 5) * turn + rng.uniform(0, 6)))
            spot = (np.c_[np.cos(turn), np.sin(turn)] * radii[:, None] + middle).round()
            shapes.append((disease, spot.astype(np.int32)))
            cv2.fillPoly(blade, [shapes[-1][1]], shade_of(rng, colour, 0.1))
    light = 1 + 0.08 * smooth_noise(rng, size, 6) + 0.04 * fractal_noise(rng, size, 0.9)
    np.copyto(pixels, to_pixels(blade * light[..., None]), where=inside[..., None] > 0)
    return shapes
