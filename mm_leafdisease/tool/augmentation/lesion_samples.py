"""Training pictures for the lesion network: patches of cut-out leaves."""

from collections.abc import Sequence

import cv2
import numpy as np
from numpy.random import Generator

from mm_leafdisease.tool.augmentation.backgrounds import backdrop, part_of
from mm_leafdisease.tool.augmentation.camera import (
    cast_shadow,
    colour_cast,
    glare,
    grain,
    photograph,
)
from mm_leafdisease.tool.augmentation.crop_cache import LeafCrop, Picture
from mm_leafdisease.tool.augmentation.noise import blend, log_uniform, pick, texture
from mm_leafdisease.tool.augmentation.props import any_prop
from mm_leafdisease.tool.augmentation.scene import Scene, random_view
from mm_leafdisease.tool.augmentation.symptoms import (
    dieback,
    mottle,
    other_green,
    paste_lesions,
    spots,
)
from mm_leafdisease.tool.imaging.crops import RIM, blank, widen
from mm_leafdisease.tool.imaging.frame import Frame
from mm_leafdisease.tool.imaging.regions import lesions_in
from mm_leafdisease.tool.structures import BACKGROUND, FIRST_LESION, Pixels

ON_LESION = 0.55  # the share of patches that are aimed at a lesion
COPY_PASTED = 0.12  # the share that are given other leaves' lesions, for heavy disease
BRIGHT = 150  # a brighter leaf would often be burnt out by a change of exposure


class LesionPatches:
    """`painted` is the share of patches that get painted symptoms, as the first lesion class.

    `any_crop` also paints spots and changes the leaves' green, which would blur one crop's labels.
    """

    def __init__(
        self,
        crops: list[LeafCrop],
        leaf_side: int,
        backgrounds: Sequence[Picture],
        *,
        painted: float,
        outdoors: bool,
        any_crop: bool = False,
    ) -> None:
        self.crops = [crop for crop in crops if crop.has_lesions and len(crop.leaf_points)]
        self.leaf_side = leaf_side
        self.backgrounds = backgrounds
        self.painted = painted
        self.outdoors = outdoors
        self.any_crop = any_crop
        self.oddities = 1 if any_crop else 0.3  # a fit need only keep what its start knows of them
        # The root, since a lightly diseased leaf may hold the only lesions of their kind.
        self.lesion_weights = np.sqrt([crop.lesion_area for crop in self.crops]).cumsum()

    def draw(self, rng: Generator, side: int) -> tuple[Pixels, Pixels, str | None]:
        """A patch, its class ids and the disease of its lesions."""
        has_lesions, painted = self.lesion_weights[-1] > 0, rng.random() < self.painted
        on_lesion = has_lesions and not painted and rng.random() < ON_LESION
        crop, frame = self._choose(rng, side, on_lesion=on_lesion)
        pixels, classes = _cut(crop, frame)
        leaf, disease = frame.take(crop.leaf, crop.frame, ids=True), crop.disease
        if not crop.has_outline or not leaf.any():
            return photograph(rng, pixels, outdoors=True), classes, disease
        if self.any_crop and (level := max(cv2.mean(pixels, leaf))) > BRIGHT:
            pixels = cv2.convertScaleAbs(pixels, alpha=rng.uniform(BRIGHT / level, 1))
        if self.any_crop and rng.random() < 0.4:
            pixels = other_green(rng, pixels)
        if painted:
            symptom = pick(rng, [dieback, mottle] * 3 + [spots] if self.any_crop else [dieback])
            diseased, opacity = symptom(rng, pixels, leaf, 0.8 * self.leaf_side)
            pixels, disease = blend(diseased, pixels, cv2.blur(255 * leaf, (2, 2))), None
            classes[(opacity > 127) & (leaf > 0)] = FIRST_LESION
        elif has_lesions and rng.random() < COPY_PASTED * self.oddities:
            for _ in range(rng.integers(1, 5)):
                donor, part = self._choose(rng, side, on_lesion=True)
                same = donor.disease == disease or not lesions_in(classes).any()
                disease = donor.disease if same else None
                pixels = paste_lesions(pixels, classes, *_cut(donor, part))
        if rng.random() < 0.08 * self.oddities:
            pixels = glare(rng, pixels, self.leaf_side)
        opacity = frame.take(crop.opacity, crop.frame)
        pixels, keep = self._surround(rng, pixels, classes, leaf, opacity)
        pixels = photograph(rng, pixels, outdoors=self.outdoors and rng.random() < 0.5)
        if self.any_crop and rng.random() < 0.35:
            pixels = grain(rng, pixels)
        if rng.random() < 0.1 * self.oddities:
            pixels = colour_cast(rng, pixels)
        classes[keep == 0] = BACKGROUND
        return blank(pixels, keep), classes, disease

    def _choose(self, rng: Generator, side: int, *, on_lesion: bool) -> tuple[LeafCrop, Frame]:
        if on_lesion:
            weights = self.lesion_weights
            crop = self.crops[weights.searchsorted(rng.uniform(0, weights[-1]))]
        else:
            crop = pick(rng, self.crops)
        points = crop.lesion_points if on_lesion else crop.leaf_points
        offset = rng.uniform(-1, 1, 2) * min(side, self.leaf_side / 2) * crop.detail / 3
        scale = log_uniform(rng, *((0.7, 1.3) if self.any_crop else (0.85, 1.2))) / crop.detail
        return crop, random_view(rng, points[rng.integers(len(points))] + offset, scale, side)

    def _surround(
        self, rng: Generator, pixels: Pixels, classes: Pixels, leaf: Pixels, opacity: Pixels
    ) -> tuple[Pixels, Pixels]:
        """Change what is around and over the leaf, and update `classes` to match.

        Also returns what the outline network would have kept of the patch.
        """
        size = leaf.shape[1], leaf.shape[0]
        rim = RIM * self.leaf_side * rng.uniform(0.2, 1.4)
        keep, holed = widen(leaf, rim), rng.random() < 0.07 * self.oddities
        if holed:
            holes = self._holes(rng, size)
            opacity, classes[holes > 127] = np.minimum(opacity, 255 - holes), BACKGROUND
        if holed or (not leaf.all() and rng.random() < 0.5):
            cluttered = self.backgrounds and not holed and rng.random() < 0.4
            behind = part_of(rng, self.backgrounds, size) if cluttered else backdrop(rng, size)
            pixels = blend(pixels, behind, opacity)
            classes[opacity < 128] = BACKGROUND
        if not leaf.all() and rng.random() < 0.2:
            pixels = cast_shadow(rng, pixels, leaf)
        if not leaf.all() and rng.random() < 0.2:
            scene = Scene(pixels, leaf.astype(np.uint16), classes)
            prop = scene.add(rng, any_prop(rng), 0.7 * self.leaf_side, on_leaf=True)
            overlooked = rng.random() < 0.5
            keep = widen(leaf | (prop > 0) if overlooked else leaf & (prop == 0), rim)
        return pixels, keep

    def _holes(self, rng: Generator, size: tuple[int, int]) -> Pixels:
        radius = self.leaf_side * log_uniform(rng, 0.01, 0.06)
        if rng.random() < 0.5:
            holes = (texture(rng, size, 2 * radius) > rng.uniform(1, 2)) * np.uint8(255)
        else:
            holes = np.zeros(size[::-1], np.uint8)
            for _ in range(rng.integers(1, 6)):
                centre, axes = rng.random(2) * size, 2 * radius * rng.uniform(0.6, 1.4, 2)
                cv2.ellipse(holes, (centre.tolist(), axes.tolist(), rng.uniform(0, 180)), 255, -1)
        return cv2.blur(holes, (2, 2))


def _cut(crop: LeafCrop, frame: Frame) -> tuple[Pixels, Pixels]:
    return frame.take(crop.pixels, crop.frame), frame.take(crop.classes, crop.frame, ids=True)
