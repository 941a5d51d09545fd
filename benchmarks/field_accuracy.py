"""Score a model on coffee leaves in clutter, and count the other crops that it flags.

    python benchmarks/field_accuracy.py DATA MODEL

DATA holds coffee/, leaf-boxes/, potato/, tomato/ and vine/. The scenes are composed: coffee/val
leaves laid on leaf-boxes/val photos. They are not field photos.
"""

import sys
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import cv2
import numpy as np

from mm_leafdisease import CascadeInferencer
from mm_leafdisease.tool.augmentation.crop_cache import LeafCrop, load_crop_cache
from mm_leafdisease.tool.augmentation.field_scenes import compose, save_scene
from mm_leafdisease.tool.imaging.find import find_photos
from mm_leafdisease.tool.imaging.photo import open_photo
from mm_leafdisease.tool.labels.read import read_labels
from mm_leafdisease.tool.labels.truth import LabelSet
from mm_leafdisease.tool.scoring.headline import headline
from mm_leafdisease.tool.scoring.scoring import compare_photos, score
from mm_leafdisease.tool.structures import Flag
from mm_leafdisease.utils.threads import map_in_threads

COFFEE_CLASSES = "leaf=#00b000,lesion=#ff0000"
SCENE_SIZE = (1920, 1080)


def leaves_of(labels: LabelSet) -> list[LeafCrop]:
    return load_crop_cache(labels, leaf_side=448).whole_leaves


def cluttered(
    labels: LabelSet, backgrounds: Path, folder: Path, counts: list[int], seed: int = 0
) -> LabelSet:
    """One scene for each of `counts`, with that many leaves."""
    sprites, behind = leaves_of(labels), find_photos([backgrounds])
    photos = []
    for number, count in enumerate(counts):
        background = cv2.resize(open_photo(behind[number % len(behind)][1]).pixels(), SCENE_SIZE)
        scene = compose(np.random.default_rng([seed, number]), sprites, background, count)
        photos.append(save_scene(scene, folder / f"scene_{number}.jpg"))
    return replace(labels, photos=tuple(photos))


def main(data: Path, model: Path) -> None:
    cascade = CascadeInferencer(model)
    coffee = read_labels([data / "coffee/val"], COFFEE_CLASSES)
    with TemporaryDirectory() as scratch:
        sets = {
            "alone": coffee,
            "scenes": cluttered(coffee, data / "leaf-boxes/val", Path(scratch), [3, 4, 5, 6] * 25),
        }
        for name, labels in sets.items():
            records = compare_photos(cascade, labels)
            metrics = score(records)
            matched = [leaf for r in records for leaf in r.leaves if leaf.labelled and leaf.found]
            doubted = sum(Flag.UNFAMILIAR in leaf.flags for leaf in matched)
            print(f"\n{name}: {headline(metrics)}")
            print(f"  Extra and not unfamiliar: {metrics['extra_familiar_leaves']}")
            print(f"  Coffee leaves unfamiliar: {doubted} of {len(matched)}")
    for name in ("potato/val/images", "tomato/Images", "vine") if cascade.ood else ():
        results = map_in_threads(cascade, [path for _, path in find_photos([data / name])])
        refused = [all(Flag.UNFAMILIAR in leaf.flags for leaf in r.leaves) for r in results]
        print(f"{name}: {sum(refused)} of {len(refused)} photos unfamiliar or no_leaf")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
