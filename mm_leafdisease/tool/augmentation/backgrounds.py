"""What lies behind the leaves in a composed scene: drawn, or from the user's photos."""

from collections.abc import Callable, Sequence
from functools import lru_cache
from pathlib import Path

import cv2
import numpy as np
from numpy.random import Generator

from mm_leafdisease.tool.augmentation.drawn_leaves import leaf_polygon, veins_of
from mm_leafdisease.tool.augmentation.noise import fractal_noise, shade_of, smooth_noise, to_pixels
from mm_leafdisease.tool.imaging.crops import Sizing, box_view
from mm_leafdisease.tool.imaging.photo import open_photo
from mm_leafdisease.tool.structures import Pixels
from mm_leafdisease.utils.threads import map_in_threads

SIDE = 320
SIZE = (SIDE, SIDE)
MOST_PHOTOS = 1000
SKIN = ((150, 175, 225), (105, 140, 195), (60, 85, 135), (200, 130, 70))  # the last is a glove


class Backgrounds:
    """A pool of pictures, each seen turned, scaled and tinted anew every time."""

    def __init__(self, count: int, seed: Sequence[int], photos: Sequence[Path] = ()) -> None:
        self.drawn = _drawn(count, tuple(seed))
        self.photos = list(map_in_threads(_load, photos[:MOST_PHOTOS]))

    def cluttered(self, rng: Generator, size: tuple[int, int]) -> Pixels:
        pool = self.photos if self.photos and rng.random() < 0.7 else self.drawn
        picture = pool[rng.integers(len(pool))]
        height, width = picture.shape[:2]
        zoom = max(size) / min(width, height) * rng.uniform(0.6, 1.5)
        centre = rng.uniform(0.3, 0.7, 2) * (width, height)
        matrix = cv2.getRotationMatrix2D(centre.tolist(), rng.uniform(0, 360), zoom)
        matrix[:, 2] += np.divide(size, 2) - centre
        view = cv2.warpAffine(picture, matrix, size, borderMode=cv2.BORDER_REFLECT)
        tint = np.exp(rng.normal(0, 0.2) + rng.normal(0, 0.08, 3))
        return cv2.transform(view, np.diag(tint))


def backdrop(rng: Generator, size: tuple[int, int]) -> Pixels:
    """Paper, cloth or a tray: one colour, unevenly lit."""
    colours = [(225, 225, 225), (200, 200, 200), (130, 130, 130), (25, 25, 25), (180, 100, 40)]
    colour = shade_of(rng, colours[rng.integers(len(colours))], 0.15)
    light = 1 + rng.uniform(0, 0.08) * smooth_noise(rng, size, 3)
    light += rng.uniform(0, 0.04) * smooth_noise(rng, size, 64)
    return cv2.merge([cv2.convertScaleAbs(light, alpha=value) for value in colour])


def draw_hand(rng: Generator, pixels: Pixels) -> None:
    side = max(pixels.shape)
    palm, heading = rng.uniform(0, 1, 2) * pixels.shape[1::-1], rng.uniform(0, 2 * np.pi)
    width, skin = side * rng.uniform(0.05, 0.12), shade_of(rng, SKIN[rng.integers(4)], 0.12)
    limbs = [(heading + np.pi, 9, 3.0), *((heading + 0.25 * n, 5, 1.0) for n in range(-2, 3))]
    for angle, length, girth in limbs:
        tip = palm + length * width * np.array([np.cos(angle), np.sin(angle)])
        for shade, thickness in (0.7, 1), (0.88, 0.85), (1, 0.6):
            colour, thick = (
                [shade * value for value in skin],
                max(int(girth * width * thickness), 1),
            )
            cv2.line(pixels, _point(palm), _point(tip), colour, thick, cv2.LINE_AA)


def _load(path: Path) -> Pixels:
    photo = open_photo(path)
    frame = box_view((0, 0, *photo.size), Sizing(2 * SIDE), margin=0)
    return frame.cut(photo, fill=None)


@lru_cache(maxsize=4)
def _drawn(count: int, seed: tuple[int, ...]) -> list[Pixels]:
    return list(map_in_threads(lambda n: _draw(np.random.default_rng([*seed, n]), n), range(count)))


def _draw(rng: Generator, number: int) -> Pixels:
    kinds: list[Callable[[Generator], Pixels]] = [_foliage] * 4 + [_soil, _things, _grass, _bench]
    pixels = kinds[number % len(kinds)](rng)
    if rng.random() < 0.25:
        second = kinds[rng.integers(len(kinds))](rng)
        cv2.copyTo(second, (fractal_noise(rng, SIZE, 0.1) > 0.2).view(np.uint8), pixels)
    if rng.random() < 0.25:
        draw_hand(rng, pixels)
    light = np.exp(rng.uniform(0.05, 0.35) * fractal_noise(rng, SIZE, rng.uniform(0, 0.9)))
    blur = rng.choice([0.4, 0.6, 1, 2.5])
    return cv2.GaussianBlur(to_pixels(pixels * light[..., None]), (0, 0), blur)


def _ground(rng: Generator, first: Sequence[float], second: Sequence[float]) -> Pixels:
    mix = np.clip(0.5 + 0.4 * fractal_noise(rng, SIZE, rng.uniform(0.2, 1)), 0, 1)[..., None]
    return to_pixels(np.add(first, mix * np.subtract(second, first)))


def _point(xy: np.ndarray) -> tuple[int, int]:
    return int(xy[0]), int(xy[1])


def _strokes(
    rng: Generator,
    pixels: Pixels,
    count: int | np.integer,
    bgr: tuple[int, int, int],
    thickest: int,
) -> None:
    heading, scatter = rng.uniform(0, np.pi), rng.uniform(0.2, 2)
    for _ in range(count):
        start, angle = rng.uniform(-20, SIDE + 20, 2), rng.normal(heading, scatter)
        end = start + rng.uniform(15, 150) * np.array([np.cos(angle), np.sin(angle)])
        thickness = int(rng.integers(1, thickest + 1))
        cv2.line(pixels, _point(start), _point(end), shade_of(rng, bgr, 0.4), thickness)


def _soil(rng: Generator) -> Pixels:
    earth = [(45, 65, 95), (90, 120, 155), (50, 75, 150), (110, 110, 110)][rng.integers(4)]
    pixels = _ground(rng, shade_of(rng, earth, 0.4), shade_of(rng, earth, 0.4))
    for _ in range(rng.integers(20, 400)):
        axes = _point(1 + rng.exponential(4) * rng.uniform(0.6, 1, 2))
        centre, angle = rng.uniform(0, SIDE, 2), rng.uniform(0, 180)
        cv2.ellipse(pixels, _point(centre + 2), axes, angle, 0, 360, (20, 25, 30), -1)
        cv2.ellipse(pixels, _point(centre), axes, angle, 0, 360, shade_of(rng, earth, 0.4), -1)
    _strokes(rng, pixels, rng.integers(25), (90, 140, 170), 3)
    return pixels


def _grass(rng: Generator) -> Pixels:
    pixels = _ground(rng, shade_of(rng, (25, 50, 35)), shade_of(rng, (50, 110, 90)))
    _strokes(rng, pixels, rng.integers(100, 500), (50, 135, 85), int(rng.integers(1, 7)))
    return pixels


def _foliage(rng: Generator) -> Pixels:
    """A canopy, from far off or close up. Green on green is where a detector fails."""
    behind = [(20, 35, 25), (40, 90, 55), (245, 225, 200), (60, 85, 115)][rng.integers(4)]
    pixels = _ground(rng, shade_of(rng, (20, 45, 30)), shade_of(rng, behind))
    _strokes(rng, pixels, rng.integers(15), (45, 70, 90), 9)
    green = (int(rng.uniform(15, 105)), 140, int(rng.uniform(45, 135)))
    length, breadth = np.exp(rng.uniform(np.log(25), np.log(230))), rng.uniform(1, 2)
    count = int(rng.uniform(2, 5) * (SIDE / length) ** 2 / breadth) + 3
    sheen = np.exp(0.18 * fractal_noise(rng, SIZE, rng.uniform(0.1, 0.7)))[..., None]
    vein_gain = rng.uniform(0.7, 1.45)
    for number in range(count):
        centre, depth = rng.uniform(0, SIDE, 2), 0.5 + 0.75 * number / count
        size = length * rng.uniform(0.6, 1.4)
        blade = leaf_polygon(rng, centre, size, rng.uniform(0, 7), breadth)
        colour = depth * np.array(shade_of(rng, green, 0.25))
        if size > 50:
            shadow = cv2.fillPoly(np.zeros(SIZE, np.uint8), [blade + int(size / 25)], (1,))
            np.right_shift(pixels, shadow[..., None], out=pixels)
        cv2.fillPoly(pixels, [blade], colour.tolist())
        cv2.fillPoly(pixels, [blade[:25]], (colour * rng.uniform(0.75, 1.25)).tolist())
        if size > 50:
            cv2.polylines(pixels, veins_of(blade), False, (colour * vein_gain).tolist())
    return to_pixels(pixels * sheen)


def _bench(rng: Generator) -> Pixels:
    colour = [(70, 110, 160), (170, 170, 170), (40, 40, 40), (60, 120, 50)][rng.integers(4)]
    grain = cv2.resize(rng.standard_normal((rng.integers(20, 200), 4), np.float32), SIZE)
    pixels = to_pixels((1 + 0.15 * grain[..., None]) * np.array(shade_of(rng, colour)))
    gap, joint = rng.integers(8, 110), shade_of(rng, colour, 0.9)
    for offset in range(rng.integers(1, 4)):
        pixels[offset::gap] = joint
        if gap < 50:
            pixels[:, offset::gap] = joint
    return pixels


def _things(rng: Generator) -> Pixels:
    """Desks, streets, pots and labels: hard-edged shapes of any colour."""
    pixels = _ground(rng, shade_of(rng, (130, 130, 130), 0.5), shade_of(rng, (130, 130, 130), 0.5))
    tilt = rng.uniform(0, 90)
    for radius in np.sort(4 + rng.exponential(25, rng.integers(8, 90)))[::-1]:
        colour = rng.uniform(20, 240) + rng.normal(0, rng.choice([10, 70]), 3)
        shape = (rng.uniform(0, SIDE, 2).tolist(), (radius * rng.uniform(0.5, 3, 2)).tolist(), tilt)
        kind = rng.random()
        if kind < 0.3:
            cv2.ellipse(pixels, shape, colour.tolist(), -1)
        elif kind < 0.85:
            cv2.fillPoly(pixels, [cv2.boxPoints(shape).astype(np.int32)], colour.tolist())
        else:
            origin, text = _point(np.array(shape[0])), f"Plot {rng.integers(999)}"
            cv2.putText(
                pixels, text, origin, cv2.FONT_HERSHEY_SIMPLEX, radius / 25, colour.tolist()
            )
    return pixels
