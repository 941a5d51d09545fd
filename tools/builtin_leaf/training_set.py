"""The photos and cut-out leaves that the networks train on, from people's and teachers' labels."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import cv2
import numpy as np
from sources import Source

from mm_leafdisease.tool.augmentation.crop_cache import CropCache, LeafCrop, Picture
from mm_leafdisease.tool.imaging.crops import Sizing, leaf_view, widen
from mm_leafdisease.tool.imaging.frame import Frame
from mm_leafdisease.tool.structures import FIRST_LESION, IGNORE, LEAF, OTHER_FOLIAGE

LEAF_SIDE, PHOTO_SIDE = 288, 320
# How often a set's photos are drawn, and its leaves' lesions. `wild` has the most crops.
PHOTO_REPEATS = {"wild": 4}
LESION_REPEATS = {"wild": 6, "coffee": 2}


def training_set(sources: Sequence[Source], work: Path) -> tuple[CropCache, list[LeafCrop]]:
    """What the outline network trains on, and what the lesion network does."""
    pictures, whole, diseased = [], [], []
    for source in sources:
        pixels = source.pixels()
        if source.name == "coffee":
            instances = source.leaves()[0].astype(np.uint8)
            plant, probs = instances > 0, None
        else:
            instances = cv2.imread(str(work / "leaves" / f"{source.key}.png"), 0)
            taught = cv2.imread(str(work / "teacher" / f"{source.key}.png"))
            taught = cv2.resize(taught, instances.shape[::-1]) / np.float32(255)
            plant, probs = taught[..., 0] > 0.5, taught[..., 1]
        if instances.any():
            picture = _picture(pixels, instances, plant)
            pictures += [picture] * PHOTO_REPEATS.get(source.name, 1)
        classes = _classes(source, pixels, probs)
        for rank, mask in enumerate(_by_prominence(instances)):
            crop = _crop(pixels, mask, classes, exact=source.name == "coffee")
            if _stands_alone(mask, instances):
                whole += [crop] * (3 if source.name == "wild" else 1)
            if not rank or (source.name == "wild" and len(crop.lesion_points)):
                diseased += [crop] * _lesion_repeats(source, crop)
        if source.name == "wild":  # lesions on leaves that were not outlined
            lesions, rest = source.lesions(), widen(instances, 3) == 0
            if (lesions & rest).sum() > 0.4 * lesions.sum():
                crop = _crop(pixels, (plant | lesions) & rest, classes, exact=False)
                diseased += [crop] * LESION_REPEATS["wild"]
    return CropCache(pictures, whole), diseased


def _lesion_repeats(source: Source, crop: LeafCrop) -> int:
    if source.name in LESION_REPEATS:
        return LESION_REPEATS[source.name]
    if source.disease in ("healthy", "yellow_mosaic"):
        return 2
    # Where the teacher marks most of a leaf, it has often been misled by a pale or dark green.
    return int(np.mean(crop.classes[crop.leaf > 0] == LEAF) > 0.6)


def _picture(pixels: np.ndarray, instances: np.ndarray, plant: np.ndarray) -> Picture:
    scale = min(PHOTO_SIDE / instances.size**0.5, 1)
    size = round(scale * instances.shape[1]), round(scale * instances.shape[0])
    instances, plant = (
        cv2.resize(each.view(np.uint8), size, interpolation=cv2.INTER_NEAREST_EXACT)
        for each in (instances, plant)
    )
    boxes = np.array(
        [cv2.boundingRect(np.uint8(instances == n + 1)) for n in range(instances.max())]
    )
    boxes[:, 2:] += boxes[:, :2]
    pixels = cv2.resize(pixels, size, interpolation=cv2.INTER_AREA)
    # Where little of the middle is outlined, the main leaf itself was missed.
    middle = _centrality(instances)
    missed = middle[instances > 0].sum() < 0.4 * middle[(plant | instances) > 0].sum()
    others = plant * np.uint8(IGNORE if missed else OTHER_FOLIAGE)
    return Picture(pixels, boxes.astype(float), instances.astype(np.uint16), others)


def _centrality(mask: np.ndarray) -> np.ndarray:
    return np.outer(*(np.hanning(edge) + 0.05 for edge in mask.shape))


def _classes(source: Source, pixels: np.ndarray, probs: np.ndarray | None) -> np.ndarray:
    """Leaf, lesion or unknown, for every pixel that may turn out to be on a leaf."""
    blue, green, red = cv2.split(cv2.blur(pixels, (2, 2)) + np.float32(1))
    yellowness = np.where((blue < 0.65 * green) & (green > 110), red / green, 0)
    classes = np.full(blue.shape, LEAF, np.uint8)
    if (lesions := source.lesions()) is not None:
        if source.name == "wild":  # its labels often pass over chlorosis
            classes[yellowness > 0.97] = IGNORE
        classes[lesions] = FIRST_LESION
    elif source.disease == "healthy":
        classes[probs > 0.7] = IGNORE
    else:
        classes[(probs > 0.2) | (yellowness > 0.92)] = IGNORE
        # The teacher, like `wild`, takes in the green between spots.
        plain_green = (red < 0.85 * green) & (blue < 0.75 * green)
        classes[probs > 0.5] = FIRST_LESION
        classes[plain_green] = LEAF
        if source.disease == "yellow_mosaic":
            classes[yellowness > 0] = LEAF
            classes[yellowness > 0.93] = IGNORE
            classes[yellowness > 0.99] = FIRST_LESION
        elif source.disease == "powdery_mildew":  # which the teacher finds only in part
            classes[(classes == LEAF) & (blue > 0.7 * green)] = IGNORE
    return classes


def _by_prominence(instances: np.ndarray) -> Iterator[np.ndarray]:
    """Leaves large enough to crop. The first is the one that the photo's disease name is for."""
    weights = np.bincount(instances.ravel(), _centrality(instances).ravel())[1:]
    masks = (instances == number + 1 for number in np.argsort(-weights))
    return (mask for mask in masks if mask.sum() > 60**2)


def _stands_alone(mask: np.ndarray, instances: np.ndarray) -> bool:
    """Neither cut by the frame nor much covered, so that it can be laid on another photo."""
    on_frame = mask.sum() - mask[2:-2, 2:-2].sum()
    points = cv2.findNonZero(mask.view(np.uint8))
    solidity = mask.sum() / cv2.contourArea(cv2.convexHull(points))
    return on_frame < 0.4 * mask.sum() ** 0.5 and solidity > 0.8


def _crop(pixels: np.ndarray, mask: np.ndarray, classes: np.ndarray, *, exact: bool) -> LeafCrop:
    own = mask.view(np.uint8)
    photo = Frame.of_photo(mask.shape[::-1], own)
    side = round(np.clip(1.4 * mask.sum() ** 0.5, 96, 1.4 * LEAF_SIDE))
    frame = leaf_view(own, photo, Sizing(side))
    leaf = (frame.take(own * 255, photo) > 127).view(np.uint8)
    ids = frame.take(classes, photo, ids=True) * leaf
    if not exact:  # SAM's edges are a pixel or two off
        ids[cv2.morphologyEx(leaf, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8)) > 0] = IGNORE
    return LeafCrop(frame.take(pixels, photo), ids, leaf, None, True, True, False, side / LEAF_SIDE)
