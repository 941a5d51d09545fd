"""Labelled photos and leaves, decoded and cropped once for training."""

import math
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray

from mm_leafdisease.tool.augmentation.spill import Spill, spillable
from mm_leafdisease.tool.dataset_folder.crops import PhotoViews
from mm_leafdisease.tool.imaging.crops import Sizing
from mm_leafdisease.tool.imaging.frame import Frame
from mm_leafdisease.tool.imaging.regions import lesions_in
from mm_leafdisease.tool.labels.truth import LabelledPhoto, LabelSet
from mm_leafdisease.tool.structures import BACKGROUND, IGNORE, Pixels
from mm_leafdisease.utils.progress import track
from mm_leafdisease.utils.threads import map_in_threads

DETAIL = 1.5  # leaves are kept finer than the network sees them, as turning them blurs
PHOTO_PX = (384, 1280)  # the range of a kept photo's longer edge
LEAF_PX = 160  # within that range, its leaves keep this size
MOST_POINTS = 256  # these stay in memory for every leaf


@spillable("pixels", "classes", "leaf")
@dataclass(eq=False)
class LeafCrop:
    """One leaf, lying along its crop."""

    pixels: Pixels
    classes: Pixels  # other leaves are background
    leaf: Pixels  # 1 on the leaf, also where its lesions are unknown
    disease: str | None
    has_outline: bool
    has_lesions: bool
    cut_off: bool
    detail: float  # its pixels for each of the lesion network's, along a side

    def __post_init__(self) -> None:
        self.frame = _own_frame(self.pixels)
        self.leaf_points = _points(self.leaf[::8, ::8], 8)
        lesions = lesions_in(self.classes[::3, ::3])
        self.lesion_points = _points(lesions, 3)
        self.lesion_area = np.count_nonzero(lesions) / self.detail**2

    @property
    def opacity(self) -> Pixels:
        """Pulled in a little, so that no fringe of the old backdrop comes along."""
        return cv2.blur(cv2.erode(self.leaf * 255, np.ones((3, 3), np.uint8)), (3, 3))


@spillable("pixels", "instances", "others")
@dataclass(eq=False)
class Picture:
    """A whole photo with its leaves marked."""

    pixels: Pixels
    boxes: NDArray[np.float64]
    instances: NDArray[np.uint16] | None  # n on the leaf of boxes[n - 1]
    others: Pixels | None  # beside the leaves: BACKGROUND, OTHER_FOLIAGE or IGNORE

    def __post_init__(self) -> None:
        self.frame = _own_frame(self.pixels)
        self.has_outlines = self.instances is not None


def _own_frame(pixels: Pixels) -> Frame:
    return Frame.of_photo((pixels.shape[1], pixels.shape[0]), pixels)


def _points(mask: Pixels, stride: int) -> NDArray[np.int16]:
    points = np.argwhere(mask)[:, ::-1] * stride
    return points[:: len(points) // MOST_POINTS + 1].astype(np.int16)


@dataclass(frozen=True, eq=False)
class CropCache:
    pictures: list[Picture]
    crops: list[LeafCrop]

    @cached_property
    def whole_leaves(self) -> list[LeafCrop]:
        """The leaves that can be pasted into a scene."""
        outlined = [s for s in self.crops if s.has_outline and len(s.leaf_points)]
        return [crop for crop in outlined if not crop.cut_off] or outlined


def load_crop_cache(labels: LabelSet, leaf_side: int, scratch: Path | None = None) -> CropCache:
    """`leaf_side` is the side of the lesion network's crop. `scratch` takes what memory cannot."""
    work = map_in_threads(
        lambda photo: _load(photo, leaf_side), labels.photos, threads=labels.threads
    )
    cache, spill = CropCache([], []), Spill(scratch)
    for picture, crops in track(work, "Cropping", len(labels.photos)):
        cache.pictures.extend([picture] if picture else [])
        cache.crops.extend(crops)
        for each in filter(None, [picture, *crops]):
            spill.hold(each)
    return cache


def _load(labelled: LabelledPhoto, leaf_side: int) -> tuple[Picture | None, list[LeafCrop]]:
    views = PhotoViews(labelled)
    crops = []
    for subject in views.subjects:
        if not (labelled.has_outlines or labelled.has_lesions or subject.disease):
            continue
        x0, y0, x1, y1 = subject.box_xyxy
        side = round(min(leaf_side * DETAIL, max(1.25 * math.sqrt((x1 - x0) * (y1 - y0)), 96)))
        frame = views.along(subject, Sizing(side))
        classes = views.own_classes(subject, frame)
        at_edge = min(x0, y0, labelled.size[0] - x1, labelled.size[1] - y1) <= 0
        cut_off = at_edge and len(labelled.leaves) > 1
        pixels = frame.cut(views.photo)
        leaf = ((classes != BACKGROUND) & (classes != IGNORE)).view(np.uint8)
        known = subject.disease, labelled.has_outlines, labelled.has_lesions
        crops.append(LeafCrop(pixels, classes, leaf, *known, cut_off, side / leaf_side))
    return (_picture(views) if labelled.has_boxes else None), crops


def _picture(views: PhotoViews) -> Picture:
    labelled = views.labelled
    boxes = np.array([leaf.box_xyxy for leaf in labelled.leaves], float).reshape(-1, 4)
    sides = [math.sqrt((x1 - x0) * (y1 - y0)) for x0, y0, x1, y1 in boxes] or [math.inf]
    longer = max(labelled.size)
    scale = min(np.clip(longer * LEAF_PX / np.median(sides), *PHOTO_PX) / longer, 1)
    width, height = (max(round(edge * scale), 1) for edge in labelled.size)
    frame = views.frame.resized((width, height))
    instances = ignored = None
    if labelled.has_outlines:
        instances = views.instances(frame)
        ignored = cv2.inRange(views.classes(frame), IGNORE, IGNORE)
    return Picture(
        frame.cut(views.photo, fill=None),
        boxes * scale,
        instances,
        ignored if ignored is not None and ignored.any() else None,
    )
