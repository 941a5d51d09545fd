"""Drawn photos, and a model that reads their colours, so that every area is known exactly."""

import csv

import cv2
import numpy as np

from mm_leafdisease.tool.structures import CellMask, Flag, LeafResult, PhotoResult

GREEN, RUST, SPOT = (0, 200, 0), (0, 0, 200), (200, 0, 0)


def draw_photo(path, *, rust_width=10, leaves=1):
    """Leaves of 100 × 50 pixels, each with rust on `rust_width` × 10 and a spot of 5 × 5."""
    pixels = np.zeros((100, 300, 3), np.uint8)
    for left in range(20, 20 + 140 * leaves, 140):
        pixels[20:70, left : left + 100] = GREEN
        pixels[30:40, left + 10 : left + 10 + rust_width] = RUST
        pixels[50:55, left + 80 : left + 85] = SPOT
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(cv2.imencode(".png", pixels)[1].tobytes())
    return path


def read_rows(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def tables(out):
    return {path.name: path.read_bytes() for path in out.glob("*.csv")}


class ColourCascade:
    """Green is leaf, red and blue are lesions, and black is background."""

    def __init__(self, name="colours@00000001", lesion_classes=("rust", "spot"), stop_at=None):
        self.name = name
        self.lesion_classes = lesion_classes
        self.seen = []
        self._stop_at = stop_at

    def __call__(self, photo):
        if photo.path.name == self._stop_at:
            raise KeyboardInterrupt
        self.seen.append(photo.path.name)
        pixels = photo.pixels()
        ids = np.choose(pixels.argmax(axis=2), [3, 1, 2]).astype(np.uint8) * pixels.any(axis=2)
        boxes = cv2.connectedComponentsWithStats(ids)[2][1:, :4].tolist()
        leaves = [self._leaf(ids, *box, main=index == 0) for index, box in enumerate(boxes)]
        return PhotoResult(
            size=photo.size, leaves=tuple(leaves), lesion_classes=self.lesion_classes
        )

    def _leaf(self, ids, x, y, width, height, main):
        box = (x, y, x + width, y + height)
        classes = CellMask(cells=ids[y : y + height, x : x + width], box_xyxy=box)
        areas = {name: classes.area_px(n) for n, name in enumerate(self.lesion_classes, 2)}
        return LeafResult(
            box_xyxy=box,
            photo_size=ids.shape[::-1],
            score=0.9,
            main=main,
            classes=classes,
            leaf_area_px=classes.area_px(1) + sum(areas.values()),
            lesion_areas_px=areas,
            disease=max(areas, key=areas.get),
            disease_confidence=0.8,
            uncertainty=min(classes.area_px(2) / 1000, 1),
            flags=() if main else (Flag.SMALL, Flag.BLURRED),
        )


class Fixed:
    """Finds the same leaves in every photo."""

    name = "fixed@00000001"
    lesion_classes = ("rust", "spot")

    def __init__(self, *leaves):
        self._leaves = leaves

    def __call__(self, photo):
        return PhotoResult(size=photo.size, leaves=self._leaves, lesion_classes=self.lesion_classes)
