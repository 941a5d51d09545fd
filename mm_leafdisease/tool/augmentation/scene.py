"""A picture under composition, whose labels follow every leaf laid on it."""

import math
from dataclasses import dataclass, field
from typing import Self, TypeVar

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import ArrayLike, NDArray

from mm_leafdisease.tool.augmentation.camera import expose, soften
from mm_leafdisease.tool.augmentation.crop_cache import LeafCrop, Picture
from mm_leafdisease.tool.imaging.crops import PAD_GREY
from mm_leafdisease.tool.imaging.frame import Frame
from mm_leafdisease.tool.structures import IGNORE, Pixels

Choice = TypeVar("Choice")


@dataclass(frozen=True)
class LaidLeaf:
    whole_area_px: int  # before anything covered it
    sprite: LeafCrop | None = None


@dataclass(eq=False)
class Scene:
    pixels: Pixels
    instances: NDArray[np.uint16]  # n where leaves[n - 1] shows
    classes: Pixels
    leaves: list[LaidLeaf] = field(default_factory=list)

    @classmethod
    def on(cls, background: Pixels) -> Self:
        shape = background.shape[:2]
        return cls(background, np.zeros(shape, np.uint16), np.zeros(shape, np.uint8))

    @classmethod
    def of(cls, picture: Picture, frame: Frame, *, fill: float | None = PAD_GREY) -> Self:
        """A view of a photo with outlines. Its lesions are not carried over."""
        assert picture.instances is not None
        instances = frame.take(picture.instances, picture.frame, ids=True, fill=fill and 0)
        classes = (instances > 0).astype(np.uint8)
        if picture.ignored is not None:
            classes[frame.take(picture.ignored, picture.frame, ids=True) > 0] = IGNORE
        areas = np.bincount(instances.ravel(), minlength=len(picture.boxes) + 1)[1:]
        pixels = frame.shrink(picture.pixels, picture.frame, fill=fill)
        return cls(pixels, instances, classes, [LaidLeaf(area) for area in areas])

    @property
    def frame(self) -> Frame:
        height, width = self.classes.shape
        return Frame.of_box((0, 0, width, height), (width, height))

    def visible(self, number: int) -> Pixels:
        return (self.instances == number).view(np.uint8)

    def visible_shares(self) -> NDArray[np.float64]:
        areas = np.bincount(self.instances.ravel(), minlength=len(self.leaves) + 1)[1:]
        return areas / np.maximum([leaf.whole_area_px for leaf in self.leaves], 1)

    def box(self, number: int) -> tuple[int, int, int, int]:
        x, y, width, height = cv2.boundingRect(self.visible(number))
        return x, y, x + width, y + height

    def lay(
        self,
        rng: Generator,
        sprite: LeafCrop,
        centre: ArrayLike,
        side_px: float,
        *,
        most_overlap: float = 1.0,
    ) -> bool:
        """Lay a leaf on top, turned at random and casting a shadow; `side_px`² is about its area.

        Returns False, and lays nothing, if it would cover over `most_overlap` of another leaf.
        """
        width, height = sprite.frame.size
        scale = side_px / math.sqrt(width * height)
        mirror, tilt = rng.choice([-1, 1]), rng.uniform(0.85, 1)
        angle = rng.uniform(0, 2 * np.pi) if rng.random() < 0.85 else rng.integers(4) * np.pi / 2
        extent = (width * scale, height * scale * mirror * tilt)
        placed = Frame.turned(centre, angle, extent, (width, height))
        reach = math.ceil(0.06 * side_px)
        bounds = placed.bounds + np.array([-1, -1, 1, 1]) * reach
        x0, y0, x1, y1 = np.clip(bounds, 0, self.frame.size * 2).astype(int)
        if x1 - x0 < 4 or y1 - y0 < 4:
            return False
        window, area = self.frame.window((x0, y0, x1, y1)), np.s_[y0:y1, x0:x1]
        opacity = window.take(sprite.opacity, placed)
        covers = opacity > 127
        if most_overlap < 1 and self.leaves:
            lost = np.bincount(self.instances[area][covers], minlength=len(self.leaves) + 1)[1:]
            wholes = np.maximum([leaf.whole_area_px for leaf in self.leaves], 1)
            if (self.visible_shares() - lost / wholes < 1 - most_overlap)[lost > 0].any():
                return False

        leaf = expose(rng, window.shrink(sprite.pixels, placed), 0.5)
        if rng.random() < 0.1:
            leaf = soften(rng, leaf, 0.5 + side_px / 200)
        shadow = np.roll(opacity, rng.integers(-reach, reach + 1, 2) // 2, (0, 1))
        shadow = cv2.blur(shadow, (int(rng.integers(1, reach + 1)),) * 2)
        light = cv2.convertScaleAbs(shadow, alpha=-max(rng.uniform(-0.15, 0.6), 0), beta=255)
        under = cv2.multiply(self.pixels[area], cv2.merge([light] * 3), scale=1 / 255)
        weight = opacity.astype(np.float32)
        self.pixels[area] = cv2.blendLinear(leaf, under, weight, 255 - weight)
        self.leaves.append(LaidLeaf(int(covers.sum()), sprite))
        np.copyto(self.instances[area], len(self.leaves), where=covers)
        classes = np.maximum(window.take(sprite.classes, placed, ids=True), 1)
        np.copyto(self.classes[area], classes, where=covers)
        return True

    def scatter(
        self,
        rng: Generator,
        sprites: list[LeafCrop],
        count: int | np.integer,
        side_px: float,
        *,
        most_overlap: float,
        border: float = 0.1,
    ) -> None:
        """Lay up to `count` leaves of about one size, their centres `border` in from the edge."""
        goal = len(self.leaves) + count
        for _ in range(4 * count):
            if len(self.leaves) == goal:
                return
            centre = rng.uniform(border, 1 - border, 2) * self.frame.size
            side = side_px * rng.uniform(0.75, 1.25)
            self.lay(rng, pick(rng, sprites), centre, side, most_overlap=most_overlap)


def pick(rng: Generator, choices: list[Choice]) -> Choice:
    return choices[rng.integers(len(choices))]


def log_uniform(rng: Generator, low: float, high: float) -> float:
    return math.exp(rng.uniform(math.log(low), math.log(high)))


def random_view(
    rng: Generator, centre: ArrayLike, scale: float, side: int, *, quarter_turns: bool = False
) -> Frame:
    """A square frame, turned and mirrored at random."""
    angle = rng.integers(4) * np.pi / 2 if quarter_turns else rng.uniform(0, 2 * np.pi)
    extent = side / scale
    return Frame.turned(centre, angle, (extent, extent * rng.choice([-1, 1])), (side, side))
