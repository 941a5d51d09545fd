"""What lies behind the leaves in a composed scene: a plain backdrop, or a photo."""

from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np
from numpy.random import Generator

from mm_leafdisease.tool.augmentation.crop_cache import Picture
from mm_leafdisease.tool.augmentation.noise import (
    log_uniform,
    pick,
    shade_of,
    smooth_noise,
    texture,
    tinted,
)
from mm_leafdisease.tool.imaging.crops import Sizing, box_view
from mm_leafdisease.tool.imaging.find import find_photos
from mm_leafdisease.tool.imaging.photo import open_photo
from mm_leafdisease.tool.structures import Pixels
from mm_leafdisease.utils.threads import map_in_threads

MOST_PHOTOS, PHOTO_SIDE = 1000, 448
USUAL_BACKDROPS = (
    *[(250, 250, 250), (225, 225, 230), (205, 205, 205)] * 2,
    (130, 130, 130),
    (20, 20, 20),
    (20, 20, 20),
    (170, 60, 30),
    (90, 130, 180),
)


def backdrop(rng: Generator, size: tuple[int, int]) -> Pixels:
    """Paper, cloth, wood or a tray of any colour, unevenly lit."""
    usual = rng.random() < 0.7
    colour = shade_of(rng, pick(rng, USUAL_BACKDROPS), 0.08) if usual else rng.uniform(0, 255, 3)
    light = 1 + rng.uniform(-0.04, 0.1) * smooth_noise(rng, size, 3)
    if rng.random() < 0.4:
        light += rng.uniform(0, 0.12) * texture(rng, size, log_uniform(rng, 1, 30))
    if rng.random() < 0.15:  # grain or ruled lines
        stripes = rng.standard_normal((rng.integers(10, 100), 3), np.float32)
        light += rng.uniform(0.03, 0.15) * cv2.resize(stripes if usual else stripes.T, size)
    if rng.random() < 0.08:
        gap = rng.integers(4, 40)
        light[::gap] = light[:, ::gap] = rng.uniform(0.3, 1.5)
    return tinted(light, list(colour))


def part_of(rng: Generator, photos: Sequence[Picture], size: tuple[int, int]) -> Pixels:
    """One of the photos, rotated and scaled at random."""
    photo = pick(rng, photos).pixels
    height, width = photo.shape[:2]
    zoom = max(size) / min(width, height) * rng.uniform(0.8, 1.8)
    centre = rng.uniform(0.3, 0.7, 2) * (width, height)
    matrix = cv2.getRotationMatrix2D(centre.tolist(), rng.uniform(0, 360), zoom)
    matrix[:, 2] += np.divide(size, 2) - centre
    return cv2.warpAffine(photo, matrix, size, borderMode=cv2.BORDER_REFLECT)


def load_backgrounds(folder: str | Path | None, split: str) -> list[Picture]:
    """Every fifth of the folder's photos is kept for validation."""
    found = [path for _, path in find_photos([Path(folder)])] if folder else []
    paths = [path for number, path in enumerate(found) if (number % 5 == 4) == (split == "val")]
    return list(map_in_threads(_load, paths[:MOST_PHOTOS]))


def _load(path: Path) -> Picture:
    photo = open_photo(path)
    frame = box_view((0, 0, *photo.size), Sizing(PHOTO_SIDE), margin=0)
    return Picture(frame.cut(photo, fill=None), np.empty((0, 4)), None, None)
