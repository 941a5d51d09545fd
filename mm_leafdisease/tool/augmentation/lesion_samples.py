"""Training pictures for the lesion network: parts of cut-out leaves."""

from typing import NamedTuple

import cv2
import numpy as np
from numpy.random import Generator

from mm_leafdisease.tool.augmentation.backgrounds import Backgrounds
from mm_leafdisease.tool.augmentation.camera import SHADOWED, cast_shadow, photograph
from mm_leafdisease.tool.augmentation.copy_paste import graft, scarcity
from mm_leafdisease.tool.augmentation.crop_cache import LeafCrop
from mm_leafdisease.tool.augmentation.scene import Scene, log_uniform, pick, random_view
from mm_leafdisease.tool.imaging.crops import RIM, blank, widen
from mm_leafdisease.tool.imaging.frame import Frame
from mm_leafdisease.tool.imaging.regions import lesions_in
from mm_leafdisease.tool.structures import BACKGROUND, Pixels

ON_LESION = 0.6  # the share of patches that are aimed at a lesion
GRAFTED = 0.4  # the share that are given another leaf's lesions, when leaves are few
NESTED = 0.3  # the share of grafts that lay a small lesion on an enlarged one, as a core in a halo


class Patch(NamedTuple):
    sprite: LeafCrop
    frame: Frame
    pixels: Pixels
    classes: Pixels
    disease: str | None


class LesionPatches:
    """With `backgrounds`, the rim around a leaf shows clutter and neighbours, as in the field."""

    def __init__(
        self, sprites: list[LeafCrop], leaf_side: int, backgrounds: Backgrounds | None
    ) -> None:
        self.sprites = [s for s in sprites if s.photo.has_lesions and len(s.leaf_points)]
        self.outlined = [sprite for sprite in self.sprites if sprite.photo.has_outlines]
        self.leaf_side = leaf_side
        self.backgrounds = backgrounds
        self.scarcity = scarcity(len(self.sprites))
        # Among few leaves, a lightly diseased one may hold the only lesions of their kind.
        areas = [len(sprite.lesion_points) for sprite in self.sprites]
        self.lesion_odds = np.power(areas, 0.5 - 0.35 * self.scarcity).cumsum()

    def draw(self, rng: Generator, side: int) -> tuple[Pixels, Pixels, str | None]:
        """A patch, its class ids and the disease of its lesions."""
        has_lesions = self.lesion_odds[-1] > 0
        if has_lesions and rng.random() < GRAFTED * self.scarcity:
            patch = self._grafted(rng, side)
        else:
            patch = self._cut(rng, side, on_lesion=has_lesions and rng.random() < ON_LESION)
        sprite, frame, pixels, classes, disease = patch
        if not sprite.photo.has_outlines:
            return photograph(rng, pixels, outdoors=True), classes, disease

        leaf = (classes != BACKGROUND).view(np.uint8)
        if rng.random() < SHADOWED * self.scarcity and not leaf.all():
            pixels = cast_shadow(rng, pixels, leaf)
        keep = widen(leaf, self._rim_px(rng))
        if self.backgrounds and rng.random() < 0.6:
            pixels = self._among_others(rng, sprite, frame, pixels, classes, keep)
        pixels = photograph(rng, pixels, outdoors=bool(self.backgrounds))
        return blank(pixels, keep), classes, disease

    def _cut(self, rng: Generator, side: int, *, on_lesion: bool, zoom: float = 1) -> Patch:
        if on_lesion:
            chosen = self.lesion_odds.searchsorted(rng.uniform(0, self.lesion_odds[-1]))
            sprite = self.sprites[chosen]
        else:
            sprite = pick(rng, self.sprites)
        points = sprite.lesion_points if on_lesion else sprite.leaf_points
        offset = rng.uniform(-1, 1, 2) * side * sprite.detail / 3
        scale = zoom * log_uniform(rng, 0.82, 1.25) / sprite.detail
        frame = random_view(rng, points[rng.integers(len(points))] + offset, scale, side)
        pixels = frame.take(sprite.pixels, sprite.frame)
        classes = frame.take(sprite.classes, sprite.frame, ids=True)
        return Patch(sprite, frame, pixels, classes, sprite.disease)

    def _grafted(self, rng: Generator, side: int) -> Patch:
        nested = rng.random() < NESTED
        host = self._cut(rng, side, on_lesion=nested, zoom=log_uniform(rng, 1, 3) if nested else 1)
        if not host.sprite.photo.has_outlines:  # the lesions might land beside the leaf
            return host
        donor = self._cut(rng, side, on_lesion=True, zoom=log_uniform(rng, 0.5, 1 if nested else 3))
        mixed = host.disease != donor.disease and lesions_in(host.classes).any()
        pixels = graft(host.pixels, host.classes, donor.pixels, donor.classes, rng.uniform(0.7, 1))
        return host._replace(pixels=pixels, disease=None if mixed else donor.disease)

    def _rim_px(self, rng: Generator) -> float:
        return RIM * self.leaf_side * rng.uniform(0.2, 1.4)

    def _among_others(
        self,
        rng: Generator,
        sprite: LeafCrop,
        frame: Frame,
        pixels: Pixels,
        classes: Pixels,
        keep: Pixels,
    ) -> Pixels:
        """Change what is around the leaf, and update `classes` and `keep` to match."""
        assert self.backgrounds
        around = Scene.on(self.backgrounds.cluttered(rng, frame.size))
        if rng.random() < 0.3:
            around.lay(rng, pick(rng, self.outlined), np.divide(frame.size, 2), self.leaf_side)
        weight = frame.take(sprite.opacity, sprite.frame).astype(np.float32)
        scene = Scene.on(cv2.blendLinear(pixels, around.pixels, weight, 255 - weight))
        if rng.random() < 0.25:
            heading = rng.uniform(0, 2 * np.pi)
            centre = frame.size[0] / 2 + 0.5 * self.leaf_side * np.array(
                [np.cos(heading), np.sin(heading)]
            )
            scene.lay(rng, pick(rng, self.outlined), centre, self.leaf_side)
            covered = scene.instances > 0
            classes[covered] = BACKGROUND
            keep &= widen((classes != BACKGROUND).view(np.uint8), self._rim_px(rng))
            if rng.random() < 0.7:  # the cascade blanks a neighbour that it has found
                keep[covered] = 0
        return scene.pixels
