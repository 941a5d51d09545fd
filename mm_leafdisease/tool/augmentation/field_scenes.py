"""Whole composed photos of several overlapping leaves, for checking a field model."""

from functools import partial
from pathlib import Path

import cv2
import numpy as np
from numpy.random import Generator

from mm_leafdisease.tool.augmentation.camera import photograph
from mm_leafdisease.tool.augmentation.crop_cache import LeafCrop
from mm_leafdisease.tool.augmentation.scene import Scene
from mm_leafdisease.tool.labels.truth import LabelledPhoto, TrueLeaf, TrueMasks
from mm_leafdisease.tool.structures import Pixels
from mm_leafdisease.utils.files import write_whole

MOST_OVERLAP = 0.35


def compose(rng: Generator, sprites: list[LeafCrop], background: Pixels, count: int) -> Scene:
    """Up to `count` leaves, none covered by more than about a third."""
    scene = Scene.on(background)
    side = rng.uniform(0.24, 0.36) * np.sqrt(np.prod(scene.frame.size))
    scene.scatter(rng, sprites, count, side, most_overlap=MOST_OVERLAP, border=0.18)
    scene.pixels = photograph(rng, scene.pixels, outdoors=True)
    return scene


def save_scene(scene: Scene, path: Path) -> LabelledPhoto:
    """Write the picture, and return it with its labels."""
    write_whole(path, cv2.imencode(".jpg", scene.pixels)[1].tobytes())
    sprites = [leaf.sprite for leaf in scene.leaves if leaf.sprite]
    return LabelledPhoto(
        path=path,
        name=path.name,
        source=str(path.parent),
        size=scene.frame.size,
        group=path.name,
        leaves=tuple(
            TrueLeaf(box_xyxy=scene.box(number), disease=sprite.disease)
            for number, sprite in enumerate(sprites, 1)
        ),
        has_boxes=True,
        has_outlines=True,
        has_lesions=all(sprite.photo.has_lesions for sprite in sprites),
        masks=partial(TrueMasks, classes=scene.classes, instances=scene.instances),
    )
