"""Training pictures for the stages that see a leaf among its surroundings."""

from collections.abc import Sequence

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from mm_leafdisease.tool.augmentation.backgrounds import backdrop, part_of
from mm_leafdisease.tool.augmentation.camera import colour_cast, photograph
from mm_leafdisease.tool.augmentation.crop_cache import CropCache, Picture
from mm_leafdisease.tool.augmentation.no_leaf import furry_thing, made_thing
from mm_leafdisease.tool.augmentation.noise import blend, heading, log_uniform, pick
from mm_leafdisease.tool.augmentation.props import any_prop
from mm_leafdisease.tool.augmentation.scene import Scene, quarter_turn, random_view, varied
from mm_leafdisease.tool.imaging.crops import PAD_GREY, Sizing, box_view
from mm_leafdisease.tool.imaging.frame import Frame
from mm_leafdisease.tool.structures import Pixels

LEAST_VISIBLE = 0.15  # less than this is not a leaf to find


class SceneSamples:
    """The labelled photos as they are, and their leaves laid on them and on plain backdrops.

    `backgrounds` are further photos to lay leaves on, with no leaves to measure.
    """

    def __init__(self, cache: CropCache, backgrounds: Sequence[Picture]) -> None:
        self.pictures = cache.pictures
        self.leaves = cache.whole_leaves
        self.outlined = [picture for picture in cache.pictures if picture.has_outlines]
        self.named = [crop for crop in cache.crops if crop.disease]
        self.backgrounds = backgrounds

    def outlines(self, rng: Generator, side: int) -> Scene:
        """For the outline network."""
        kind = rng.random() if self.leaves else 0
        if kind < 0.42:
            scene = self._photo(rng, side)
            if scene.instances.any() and rng.random() < 0.3:
                own = scene.visible(int(np.bincount(scene.instances.ravel())[1:].argmax()) + 1)
                changed = varied(rng, scene.pixels, own, float(own.sum()) ** 0.5)
                scene.pixels = blend(changed, scene.pixels, cv2.blur(255 * own, (2, 2)))
        elif kind < 0.68:
            scene = self._clutter(rng, side)
        elif kind < 0.93:
            scene = self._on_backdrop(rng, side)
        else:
            scene = self._no_leaf(rng, side)
        if rng.random() < (0.12 if kind < 0.68 else 0.5):
            leaf_px = max([leaf.whole_area_px for leaf in scene.leaves] + [side**2 / 50]) ** 0.5
            for _ in range(rng.integers(1, 4)):
                scene.add(rng, any_prop(rng), min(leaf_px, side / 2), on_leaf=rng.random() < 0.65)
        scene.pixels = photograph(rng, scene.pixels, outdoors=0.2 < kind < 0.68)
        if rng.random() < 0.1:
            scene.pixels = colour_cast(rng, scene.pixels)
        return scene

    def boxes(self, rng: Generator, side: int) -> tuple[Pixels, NDArray[np.float64]]:
        """For the detector: a picture and its leaves' boxes."""
        picture = pick(rng, self.pictures)
        if not picture.has_outlines:
            frame = _view(rng, picture, side)
            back = Frame(frame.from_photo, picture.frame.size)
            corners = back.points_to_photo(picture.boxes.reshape(-1, 2, 2))
            whole = np.c_[corners.min(1), corners.max(1)]
            boxes = whole.clip(0, side)
            areas = [np.prod(each[:, 2:] - each[:, :2], axis=1) for each in (boxes, whole)]
            boxes = boxes[areas[0] > 0.3 * areas[1]]
            pixels = frame.shrink(picture.pixels, picture.frame, fill=PAD_GREY)
            pixels = photograph(rng, pixels, outdoors=False)
        else:
            scene = self.outlines(rng, side)
            shown = np.flatnonzero(scene.visible_shares() >= LEAST_VISIBLE) + 1
            boxes = np.array([scene.box(number) for number in shown.tolist()], float).reshape(-1, 4)
            pixels = scene.pixels
        return pixels, boxes[(boxes[:, 2:] - boxes[:, :2]).min(1) >= 5]

    def named_leaf(self, rng: Generator, side: int) -> tuple[Pixels, str | None]:
        """For a classifier: a whole leaf's box, and its disease."""
        crop = pick(rng, self.named)
        scene = Scene.on(self._background(rng, 2 * side))
        length = max(crop.frame.size) / np.sqrt(np.prod(crop.frame.size))
        if crop.has_outline and scene.lay(rng, crop, (side, side), 1.6 * side / length):
            frame = box_view(scene.box(1), Sizing(side, "stretch"))
            pixels = frame.shrink(scene.pixels, scene.frame)
        else:
            size = np.array(crop.frame.size, float)
            extent = size * rng.uniform(0.85, 1.05, 2) * rng.choice([-1, 1], 2)
            frame = Frame.turned(size / 2, 0, tuple(extent), (side, side))
            pixels = frame.shrink(crop.pixels, crop.frame)
            pixels = cv2.transpose(pixels) if rng.random() < 0.5 else pixels
        return photograph(rng, pixels, outdoors=True), crop.disease

    def _background(self, rng: Generator, side: int) -> Pixels:
        if self.backgrounds and rng.random() < 0.7:
            return part_of(rng, self.backgrounds, (side, side))
        return backdrop(rng, (side, side))

    def _photo(self, rng: Generator, side: int) -> Scene:
        picture = pick(rng, self.outlined)
        return Scene.of(picture, _view(rng, picture, side))

    def _clutter(self, rng: Generator, side: int) -> Scene:
        own = self.backgrounds and rng.random() < 0.6
        scene = Scene.on(self._background(rng, side)) if own else self._photo(rng, side)
        if rng.random() < 0.55:
            self._heap(rng, scene, side)
        else:
            count = rng.integers(1, 9)
            size = side * log_uniform(rng, 0.16, min(0.7, 0.9 / np.sqrt(count)))
            scene.scatter(rng, self.leaves, count, size, most_overlap=0.5, vary=True)
        return scene

    def _heap(self, rng: Generator, scene: Scene, side: int) -> None:
        """Overlapping leaves that look alike, as neighbours in the list often do."""
        first = int(rng.integers(len(self.leaves)))
        alike = self.leaves[max(first - 12, 0) : first + 12]
        count, size = rng.integers(2, 8), side * log_uniform(rng, 0.2, 0.5)
        border, vary = rng.uniform(0.15, 0.35), rng.random() < 0.25
        scene.scatter(rng, alike, count, size, most_overlap=0.45, border=border, vary=vary)

    def _on_backdrop(self, rng: Generator, side: int) -> Scene:
        scene = Scene.on(backdrop(rng, (side, side)))
        middle, kind = np.full(2, side / 2), rng.random()
        if kind < 0.3:  # one leaf, up to filling the frame
            centre, size = middle + rng.normal(0, 0.04 * side, 2), side * rng.uniform(0.4, 1.05)
            scene.lay(rng, pick(rng, self.leaves), centre, size, vary=True)
        elif kind < 0.7:  # a row of leaves, often touching, or of grass blades
            slender = log_uniform(rng, 2.5, 14) if rng.random() < 0.45 else 1
            size = side * log_uniform(rng, 0.25, 0.8 if slender == 1 else 1.3)
            angle = quarter_turn(rng) if rng.random() < 0.7 else rng.uniform(0, 7)
            count, crop, offset = rng.integers(1 if slender > 1 else 2, 5), None, 0.0
            for number in range(count):
                crop = crop if crop and rng.random() < 0.3 else pick(rng, self.leaves)
                width = size * np.sqrt(crop.frame.size[1] / crop.frame.size[0] / slender)
                step = width * rng.uniform(0.3, 0.5)
                offset += step - (number == 0) * min(0.4 * count * width, 0.6 * side)
                centre = middle + offset * heading(angle + np.pi / 2) + rng.normal(0, 3, 2)
                tilt = angle + rng.normal(0, 0.15 / slender)
                scene.lay(rng, crop, centre, size, vary=True, slender=slender, angle=tilt)
                offset += step
        elif kind < 0.8:
            self._heap(rng, scene, side)
        else:
            count = rng.integers(1, 12)
            size = side * log_uniform(rng, 0.1, min(0.6, 0.85 / np.sqrt(count)))
            overlap = rng.choice([0.01, 0.1, 0.4])
            scene.scatter(rng, self.leaves, count, size, most_overlap=overlap, vary=True)
        if rng.random() < 0.3:
            scene.scatter(rng, self.leaves, 2, rng.uniform(6, 18), most_overlap=0, vary=True)
        if rng.random() < 0.12:  # the edge of a scanner's lid, or of the sheet
            margin = np.full((side, side), 255, np.uint8)
            top, left, bottom, right = rng.integers(-side // 10, side // 10, 4).clip(0)
            margin[top : side - bottom, left : side - right] = 0
            cv2.copyTo(backdrop(rng, (side, side)), margin * (scene.instances == 0), scene.pixels)
        return scene

    def _no_leaf(self, rng: Generator, side: int) -> Scene:
        scene = Scene.on(self._background(rng, side))
        things = [furry_thing] if rng.random() < 0.2 else [made_thing] * rng.integers(6)
        for thing in things:
            thing(rng, scene.pixels, side * rng.uniform(0.3, 0.9))
        for _ in range(rng.integers(3) if things else rng.integers(2, 14)):
            scene.add(rng, any_prop(rng), side * log_uniform(rng, 0.2, 1), on_leaf=False)
        if rng.random() < 0.25:  # so that such surroundings do not rule a leaf out
            scene.scatter(rng, self.leaves, 1, side * rng.uniform(0.2, 0.6), most_overlap=1)
        return scene


def _view(rng: Generator, picture: Picture, side: int) -> Frame:
    """The photo at about the scale of a first look, or of a closer one if its leaves are small."""
    size = np.array(picture.frame.size)
    scale = side / np.sqrt(size.prod())
    sides = np.sqrt(np.prod(picture.boxes[:, 2:] - picture.boxes[:, :2], axis=1))
    closer = len(sides) and np.median(sides) * scale < 0.125 * side
    quarter_turns = not picture.has_outlines or rng.random() < 0.7
    scale *= log_uniform(rng, 0.85 if quarter_turns else 1.1, 2.4 if closer else 1.35)
    slack = np.abs(size - side / scale) / 2
    centre = size / 2 + rng.uniform(-1, 1, 2) * slack * (1 if quarter_turns else 0.4)
    return random_view(rng, centre, scale, side, quarter_turns=quarter_turns)
