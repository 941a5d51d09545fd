"""Training pictures for the stages that see a leaf among its surroundings."""

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from mm_leafdisease.tool.augmentation.backgrounds import Backgrounds, backdrop
from mm_leafdisease.tool.augmentation.camera import SHADOWED, cast_shadow, photograph
from mm_leafdisease.tool.augmentation.copy_paste import scarcity
from mm_leafdisease.tool.augmentation.crop_cache import CropCache, Picture
from mm_leafdisease.tool.augmentation.scene import Scene, log_uniform, pick, random_view
from mm_leafdisease.tool.imaging.crops import PAD_GREY, Sizing, box_view
from mm_leafdisease.tool.imaging.frame import Frame
from mm_leafdisease.tool.structures import IGNORE, LEAF, Pixels

HIDDEN_LEAF = 2  # the outline network's class for a leaf that is over half covered
LEAST_VISIBLE = 0.15  # less than this is not a leaf to find
BOX_JITTER = 0.05
FALSE_BOXES = 0.04  # with no leaf in them, so that the outline stage can overrule the detector


class SceneSamples:
    """Photos of many leaves mostly teach as they are; single leaves are composed into scenes."""

    def __init__(self, stock: CropCache, backgrounds: Backgrounds, side: int) -> None:
        self.pictures = stock.pictures
        self.leaves = stock.whole_leaves
        self.outlined = [picture for picture in stock.pictures if picture.instances is not None]
        self.instances = [(p, n) for p in self.outlined for n in range(1, len(p.boxes) + 1)]
        self.shadowed = SHADOWED * scarcity(len(self.instances))
        self.named = [sprite for sprite in stock.sprites if sprite.disease]
        self.backgrounds = backgrounds
        self.side = side

    def boxes(self, rng: Generator) -> tuple[Pixels, NDArray[np.float64]]:
        """For the detector: a picture and its leaves' boxes."""
        picture = pick(rng, self.pictures)
        if picture.instances is None and rng.random() < 0.98:
            return self._boxed_photo(rng, picture)
        if picture.instances is not None and self._as_it_is(rng, picture):
            scene = Scene.of(picture, self._detector_view(rng, picture))
            if self.leaves and rng.random() < 0.3:
                self._add_leaves(rng, scene, rng.integers(1, 3), 0.5)
        else:
            scene = Scene.on(self._background(rng, self.side))
            if self.leaves and picture.instances is not None and rng.random() < 0.92:
                self._add_leaves(rng, scene, rng.integers(1, 11), rng.choice([0.3, 0.5, 0.7]))
        shown = np.flatnonzero(scene.visible_shares() >= LEAST_VISIBLE) + 1
        boxes = np.array([scene.box(number) for number in shown.tolist()], float).reshape(-1, 4)
        return photograph(rng, scene.pixels, outdoors=True), _without_slivers(boxes)

    def outline_in_box(self, rng: Generator) -> tuple[Pixels, Pixels]:
        """The crop of a jittered box, and the one leaf in it that the box is for."""
        if rng.random() < FALSE_BOXES:
            pixels = photograph(rng, self._background(rng, self.side), outdoors=True)
            return pixels, np.zeros(pixels.shape[:2], np.uint8)
        picture, number = pick(rng, self.instances)
        if self._as_it_is(rng, picture):
            x0, y0, x1, y1 = picture.boxes[number - 1]
            scale = 0.9 * self.side / max(x1 - x0, y1 - y0, 4)
            view = random_view(rng, ((x0 + x1) / 2, (y0 + y1) / 2), scale, 3 * self.side // 2)
            scene = Scene.of(picture, view, fill=0)
        else:
            scene, number = self._leaf_among_neighbours(rng)
        own = scene.visible(number)
        if not own.any():
            return self.outline_in_box(rng)
        box = np.array(scene.box(number), float)
        box += rng.normal(0, BOX_JITTER, 4).clip(-0.15, 0.15) * np.tile(box[2:] - box[:2], 2)
        frame = box_view(box, Sizing(self.side, "stretch"))
        own = own * np.uint8(HIDDEN_LEAF if scene.visible_shares()[number - 1] < 0.5 else LEAF)
        own[scene.classes == IGNORE] = IGNORE
        pixels = photograph(rng, frame.take(scene.pixels, scene.frame), outdoors=True)
        return pixels, frame.take(own, scene.frame, ids=True)

    def outlines_in_photo(self, rng: Generator, photo_side: int) -> tuple[Pixels, Pixels]:
        """Part of a photo that would be seen at `photo_side`, and where its leaves are."""
        kind = rng.random()
        if kind < 0.55 or not self.leaves:
            picture = pick(rng, self.outlined)
            sides = np.sqrt(np.prod(picture.boxes[:, 2:] - picture.boxes[:, :2], axis=1))
            whole = photo_side / np.sqrt(np.prod(picture.frame.size))
            scale = max(whole, 0.6 * photo_side / max(np.median(sides), 4)) if len(sides) else whole
            centre = rng.uniform(0.2, 0.8, 2) * picture.frame.size
            view = random_view(rng, centre, scale * log_uniform(rng, 0.45, 1.3), self.side)
            scene = Scene.of(picture, view, fill=None)
        else:
            size = (self.side, self.side)
            cluttered = kind > 0.78
            scene = Scene.on(
                self.backgrounds.cluttered(rng, size) if cluttered else backdrop(rng, size)
            )
            side = photo_side * log_uniform(rng, 0.12, 0.9)
            count = rng.integers(2) if cluttered else rng.integers(1, 6)
            scene.scatter(rng, self.leaves, count, side, most_overlap=0)
        classes = np.where(scene.classes == IGNORE, scene.classes, scene.instances > 0)
        pixels = scene.pixels
        if rng.random() < self.shadowed:
            pixels = cast_shadow(rng, pixels, (classes > 0).view(np.uint8))
        return photograph(rng, pixels, outdoors=False), classes

    def named_leaf(self, rng: Generator) -> tuple[Pixels, str | None]:
        """For a classifier: a whole leaf's box, and its disease."""
        sprite = pick(rng, self.named)
        if sprite.photo.has_outlines:
            scene = Scene.on(self._background(rng, 2 * self.side))
            length = max(sprite.frame.size) / np.sqrt(np.prod(sprite.frame.size))
            scene.lay(rng, sprite, (self.side, self.side), 1.6 * self.side / length)
            frame = box_view(scene.box(1), Sizing(self.side, "stretch"))
            pixels = frame.shrink(scene.pixels, scene.frame)
        else:
            size = np.array(sprite.frame.size, float)
            extent = size * rng.uniform(0.85, 1.05, 2) * rng.choice([-1, 1], 2)
            frame = Frame.turned(size / 2, 0, tuple(extent), (self.side, self.side))
            pixels = frame.shrink(sprite.pixels, sprite.frame)
            pixels = cv2.transpose(pixels) if rng.random() < 0.5 else pixels
        return photograph(rng, pixels, outdoors=True), sprite.disease

    def _as_it_is(self, rng: Generator, picture: Picture) -> bool:
        return not self.leaves or rng.random() < (0.8 if len(picture.boxes) > 1 else 0.17)

    def _background(self, rng: Generator, side: int) -> Pixels:
        plain = rng.random() < 0.12
        return (backdrop if plain else self.backgrounds.cluttered)(rng, (side, side))

    def _add_leaves(
        self, rng: Generator, scene: Scene, count: np.integer, most_overlap: float
    ) -> None:
        side = self.side * log_uniform(rng, 0.14, min(0.75, 0.9 / np.sqrt(count)))
        scene.scatter(rng, self.leaves, count, side, most_overlap=most_overlap)

    def _detector_view(self, rng: Generator, picture: Picture) -> Frame:
        """The photo at about the scale of the detector's first look, or of its closer one."""
        size = np.array(picture.frame.size)
        scale = self.side / size.max()
        sides = np.sqrt(np.prod(picture.boxes[:, 2:] - picture.boxes[:, :2], axis=1))
        closer = len(sides) and np.quantile(sides, 0.25) * scale < 0.125 * self.side
        scale *= log_uniform(rng, 0.65, 2.4 if closer else 1.4)
        slack = np.abs(size - self.side / scale) / 2
        centre = size / 2 + rng.uniform(-1, 1, 2) * slack
        quarter_turns = picture.instances is None or rng.random() < 0.5
        return random_view(rng, centre, scale, self.side, quarter_turns=quarter_turns)

    def _boxed_photo(self, rng: Generator, picture: Picture) -> tuple[Pixels, NDArray[np.float64]]:
        frame = self._detector_view(rng, picture)
        back = Frame(np.linalg.inv(frame.to_photo), picture.frame.size)
        corners = back.points_to_photo(picture.boxes.reshape(-1, 2, 2))
        boxes = np.c_[corners.min(1), corners.max(1)]
        shown = boxes.clip(0, self.side)
        areas = [np.prod(each[:, 2:] - each[:, :2], axis=1) for each in (shown, boxes)]
        pixels = frame.shrink(picture.pixels, picture.frame, fill=PAD_GREY)
        kept = _without_slivers(shown[areas[0] > 0.3 * areas[1]])
        return photograph(rng, pixels, outdoors=False), kept

    def _leaf_among_neighbours(self, rng: Generator) -> tuple[Scene, int]:
        canvas = 3 * self.side // 2
        scene = Scene.on(self._background(rng, canvas))
        sprite = pick(rng, self.leaves)
        length = 0.8 * canvas
        side = length * np.sqrt(min(sprite.frame.size) / max(sprite.frame.size))
        scene.scatter(rng, self.leaves, rng.integers(3), side, most_overlap=1, border=0)
        scene.lay(rng, sprite, canvas / 2 + rng.normal(0, 0.06 * canvas, 2), side)
        number = len(scene.leaves)
        for _ in range(rng.choice([0, 0, 1, 1, 2, 3])):
            centre = rng.uniform(0, canvas, 2)
            size = side * rng.uniform(0.7, 1.4)
            scene.lay(rng, pick(rng, self.leaves), centre, size, most_overlap=1 - LEAST_VISIBLE)
        return scene, number


def _without_slivers(boxes: NDArray[np.float64]) -> NDArray[np.float64]:
    return boxes[(boxes[:, 2:] - boxes[:, :2]).min(1) >= 5]
