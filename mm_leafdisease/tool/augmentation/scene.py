"""A picture under composition, whose labels follow every leaf and prop laid on it."""

import math
from dataclasses import dataclass, field
from typing import Self

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import ArrayLike, NDArray

from mm_leafdisease.tool.augmentation.camera import expose, glare, soften
from mm_leafdisease.tool.augmentation.crop_cache import LeafCrop, Picture
from mm_leafdisease.tool.augmentation.noise import blend, heading, log_uniform, pick
from mm_leafdisease.tool.augmentation.props import Prop, stalk
from mm_leafdisease.tool.augmentation.symptoms import (
    dieback,
    mottle,
    other_green,
    spots,
    with_heavy_disease,
)
from mm_leafdisease.tool.imaging.crops import PAD_GREY
from mm_leafdisease.tool.imaging.frame import Frame
from mm_leafdisease.tool.structures import BACKGROUND, Pixels


@dataclass(frozen=True)
class LaidLeaf:
    whole_area_px: int  # before anything covered it
    crop: LeafCrop | None = None


@dataclass(eq=False)
class Scene:
    pixels: Pixels
    instances: NDArray[np.uint16]  # n where leaves[n - 1] shows
    classes: Pixels  # a laid leaf's own; beside the leaves, as in `Picture.others`
    leaves: list[LaidLeaf] = field(default_factory=list)

    @classmethod
    def on(cls, background: Pixels) -> Self:
        shape = background.shape[:2]
        return cls(background, np.zeros(shape, np.uint16), np.zeros(shape, np.uint8))

    @classmethod
    def of(cls, picture: Picture, frame: Frame) -> Self:
        """A view of a photo with outlines. Its lesions are not carried over."""
        numbered = picture.instances
        assert numbered is not None
        instances = frame.take(numbered, picture.frame, ids=True)
        classes = np.zeros(instances.shape, np.uint8)
        if (others := picture.others) is not None:
            classes = frame.take(others, picture.frame, ids=True)
        areas = np.bincount(instances.ravel(), minlength=len(picture.boxes) + 1)[1:]
        pixels = frame.shrink(picture.pixels, picture.frame, fill=PAD_GREY)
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
        crop: LeafCrop,
        centre: ArrayLike,
        side_px: float,
        *,
        most_overlap: float = 1.0,
        vary: bool = False,
        slender: float = 1.0,
        angle: float | None = None,
    ) -> bool:
        """Lay a leaf on top, casting a shadow; `side_px`² is about the area of its box.

        `vary` changes how it looks, but not its lesion labels. `slender` multiplies its length
        over its width. Returns False, and lays nothing, if it would cover over `most_overlap` of
        another leaf.
        """
        width, height = crop.frame.size
        scale = side_px / math.sqrt(width * height)
        mirror, tilt = rng.choice([-1, 1]), rng.uniform(0.85, 1)
        if angle is None:
            angle = rng.uniform(0, 2 * np.pi) if rng.random() < 0.85 else quarter_turn(rng)
        extent = (width * scale * slender**0.5, height * scale * mirror * tilt / slender**0.5)
        placed = Frame.turned(centre, angle, extent, (width, height))
        reach = math.ceil(0.06 * side_px)
        bounds = placed.bounds + np.array([-1, -1, 1, 1]) * reach
        x0, y0, x1, y1 = np.clip(bounds, 0, self.frame.size * 2).astype(int)
        if x1 - x0 < 4 or y1 - y0 < 4:
            return False
        window, area = self.frame.window((x0, y0, x1, y1)), np.s_[y0:y1, x0:x1]
        opacity = window.shrink(crop.opacity, placed)
        covers = opacity > 127
        if not covers.any():
            return False
        if most_overlap < 1 and self.leaves:
            lost = np.bincount(self.instances[area][covers], minlength=len(self.leaves) + 1)[1:]
            wholes = np.maximum([leaf.whole_area_px for leaf in self.leaves], 1)
            if (self.visible_shares() - lost / wholes < 1 - most_overlap)[lost > 0].any():
                return False

        leaf = expose(rng, window.shrink(crop.pixels, placed), 0.5)
        classes = np.maximum(window.take(crop.classes, placed, ids=True), 1)
        if vary:
            leaf = varied(rng, leaf, classes * covers, side_px)
            if rng.random() < 0.2:
                base = placed.points_to_photo(crop.leaf_points[crop.leaf_points[:, 0].argmax()])
                self.cover(stalk(rng, self.pixels, base, angle + rng.normal(0, 0.2), side_px))
        if rng.random() < 0.1:
            leaf = soften(rng, leaf, 0.5 + side_px / 200)
        shadow = np.roll(opacity, rng.integers(-reach, reach + 1, 2) // 2, (0, 1))
        shadow = cv2.blur(shadow, (int(rng.integers(1, reach + 1)),) * 2)
        light = cv2.convertScaleAbs(shadow, alpha=-max(rng.uniform(-0.3, 0.6), 0), beta=255)
        under = cv2.multiply(self.pixels[area], cv2.merge([light] * 3), scale=1 / 255)
        self.pixels[area] = blend(leaf, under, opacity)

        self.leaves.append(LaidLeaf(int(covers.sum()), crop))
        np.copyto(self.instances[area], len(self.leaves), where=covers)
        np.copyto(self.classes[area], classes, where=covers)
        return True

    def scatter(
        self,
        rng: Generator,
        crops: list[LeafCrop],
        count: int | np.integer,
        side_px: float,
        *,
        most_overlap: float,
        border: float = 0.1,
        vary: bool = False,
    ) -> None:
        """Lay up to `count` leaves of about one size, their centres `border` in from the edge."""
        goal = len(self.leaves) + count
        for _ in range(4 * count):
            if len(self.leaves) == goal:
                return
            centre = rng.uniform(border, 1 - border, 2) * self.frame.size
            side = side_px * rng.uniform(0.75, 1.25)
            self.lay(rng, pick(rng, crops), centre, side, most_overlap=most_overlap, vary=vary)

    def add(self, rng: Generator, prop: Prop, leaf_px: float, *, on_leaf: bool) -> Pixels:
        """Draw a prop anywhere, or reaching onto the edge of a leaf. Returns its mask."""
        at, angle = rng.uniform(0, 1, 2) * self.frame.size, rng.uniform(0, 2 * np.pi)
        shown = np.unique(self.instances[::4, ::4])[1:] if on_leaf else ()
        if len(shown):
            points = np.argwhere(self.instances == rng.choice(shown))[:, ::-1]
            toward = points[rng.integers(len(points))]
            offsets = (points - toward) @ np.c_[heading(angle), heading(angle + np.pi / 2)]
            edge = points[np.argmax(offsets[:, 0] - 5 * np.abs(offsets[:, 1]))]
            at = edge - heading(angle) * leaf_px * rng.uniform(0, 0.15) * (prop is not stalk)
        mask = prop(rng, self.pixels, at, angle, leaf_px)
        self.cover(mask)
        return mask

    def cover(self, mask: Pixels) -> None:
        covered = mask > 127
        self.instances[covered], self.classes[covered] = 0, BACKGROUND


def varied(rng: Generator, pixels: Pixels, classes: Pixels, side_px: float) -> Pixels:
    """The leaf in another green or sicker, so that no symptom passes for a leaf of its own."""
    leaf, kind = (classes != BACKGROUND).view(np.uint8), rng.random()
    if rng.random() < 0.5:
        pixels = other_green(rng, pixels)
    if rng.random() < 0.15:  # as smooth as a scanned grass blade
        flat = np.full_like(
            pixels, np.multiply(cv2.mean(pixels, leaf)[:3], rng.uniform(0.9, 1.5)).clip(0, 255)
        )
        pixels = blend(flat, pixels, leaf * np.uint8(rng.uniform(150, 250)))
    if kind < 0.35:
        pixels = pick(rng, [dieback] * 4 + [mottle, spots])(rng, pixels, leaf, side_px)[0]
    elif kind < 0.6:
        pixels = with_heavy_disease(rng, pixels, classes)
    return glare(rng, pixels, side_px) if rng.random() < 0.08 else pixels


def quarter_turn(rng: Generator) -> float:
    return float(rng.integers(4) * np.pi / 2)


def random_view(
    rng: Generator, centre: ArrayLike, scale: float, side: int, *, quarter_turns: bool = False
) -> Frame:
    """A square frame, rotated, mirrored and a little stretched at random."""
    angle = quarter_turn(rng) if quarter_turns else rng.uniform(0, 2 * np.pi)
    stretch = log_uniform(rng, 0.9, 1.1)
    extent = side / scale * stretch, side / scale / stretch * rng.choice([-1, 1])
    return Frame.turned(centre, angle, extent, (side, side))
