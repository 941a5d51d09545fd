"""Training pictures for the lesion network: parts of cut-out leaves."""

import cv2
import numpy as np
from numpy.random import Generator

from mm_leafdisease.imaging.frame import Frame
from mm_leafdisease.imaging.views import RIM, blank, widen
from mm_leafdisease.scenes.backgrounds import Backgrounds
from mm_leafdisease.scenes.camera import photograph
from mm_leafdisease.scenes.scene import Scene, log_uniform, pick, random_view
from mm_leafdisease.scenes.stock import Sprite
from mm_leafdisease.structures import BACKGROUND, Pixels

ON_LESION = 0.6  # the share of patches that are aimed at a lesion


class LesionPatches:
    """With `backgrounds`, the rim around a leaf shows clutter and neighbours, as in the field."""

    def __init__(
        self, sprites: list[Sprite], leaf_side: int, backgrounds: Backgrounds | None
    ) -> None:
        self.sprites = [s for s in sprites if s.photo.has_lesions and len(s.leaf_points)]
        self.outlined = [sprite for sprite in self.sprites if sprite.photo.has_outlines]
        self.leaf_side = leaf_side
        self.backgrounds = backgrounds
        weights = np.sqrt([len(sprite.lesion_points) for sprite in self.sprites])
        self.lesion_odds = weights.cumsum()

    def draw(self, rng: Generator, side: int) -> tuple[Pixels, Pixels, str | None]:
        """A patch, its class ids and its leaf's disease."""
        if self.lesion_odds[-1] and rng.random() < ON_LESION:
            sprite = self.sprites[
                self.lesion_odds.searchsorted(rng.uniform(0, self.lesion_odds[-1]))
            ]
            points = sprite.lesion_points
        else:
            sprite = pick(rng, self.sprites)
            points = sprite.leaf_points
        centre = (
            points[rng.integers(len(points))] + rng.uniform(-1, 1, 2) * side * sprite.detail / 3
        )
        frame = random_view(rng, centre, log_uniform(rng, 0.82, 1.25) / sprite.detail, side)
        pixels = frame.take(sprite.pixels, sprite.frame)
        classes = frame.take(sprite.classes, sprite.frame, ids=True)
        if not sprite.photo.has_outlines:
            return photograph(rng, pixels, outdoors=True), classes, sprite.disease

        keep = widen((classes != BACKGROUND).view(np.uint8), self._rim_px(rng))
        if self.backgrounds and rng.random() < 0.6:
            pixels = self._among_others(rng, sprite, frame, pixels, classes, keep)
        pixels = photograph(rng, pixels, outdoors=bool(self.backgrounds))
        return blank(pixels, keep), classes, sprite.disease

    def _rim_px(self, rng: Generator) -> float:
        return RIM * self.leaf_side * rng.uniform(0.2, 1.4)

    def _among_others(
        self,
        rng: Generator,
        sprite: Sprite,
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
