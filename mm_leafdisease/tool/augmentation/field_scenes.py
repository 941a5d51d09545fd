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


def compose(rng: Generator, crops: list[LeafCrop], background: Pixels, count: int) -> Scene:
    """Up to `count` leaves, none covered by more than about a third."""
    scene = Scene.on(background)
    side = rng.uniform(0.24, 0.36) * np.sqrt(np.prod(scene.frame.size))
    scene.scatter(rng, crops, count, side, most_overlap=MOST_OVERLAP, border=0.18)
    scene.pixels = photograph(rng, scene.pixels, outdoors=True)
    return scene


def save_scene(scene: Scene, path: Path) -> LabelledPhoto:
    """Write the picture, and return it with its labels."""
    write_whole(path, cv2.imencode(".jpg", scene.pixels)[1].tobytes())
    crops = [leaf.crop for leaf in scene.leaves if leaf.crop]
    return LabelledPhoto(
        path=path,
        name=path.name,
        source=str(path.parent),
        size=scene.frame.size,
        group=path.name,
        leaves=tuple(
            TrueLeaf(box_xyxy=scene.box(number), disease=crop.disease)
            for number, crop in enumerate(crops, 1)
        ),
        has_boxes=True,
        has_outlines=True,
        has_lesions=all(crop.has_lesions for crop in crops),
        masks=partial(TrueMasks, classes=scene.classes, instances=scene.instances),
    )
