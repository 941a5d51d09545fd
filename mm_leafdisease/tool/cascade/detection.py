"""Finding the leaves' boxes, looking closer while they are small in the frame."""

import math
from itertools import product

import cv2
import numpy as np
from numpy.typing import NDArray

from mm_leafdisease.tool.cascade.stage import Stage
from mm_leafdisease.tool.imaging.crops import PAD_GREY, box_view
from mm_leafdisease.tool.imaging.photo import Photo

Boxes = NDArray[np.float64]

LEAF_SCORE = 0.35  # a box this sure is a leaf, even with no outline to vouch for it
MIN_SCORE = 0.02  # average precision counts boxes down to here
SAME_BOX_IOU = 0.6
SMALL_PX = 40  # a leaf this small in the detector's input asks for a closer look
TILE_OVERLAP = 0.25
MAX_ZOOM, MAX_ZOOM_WHEN_EMPTY = 16, 4


def detect(photo: Photo, stage: Stage) -> tuple[Boxes, NDArray[np.float64]]:
    """Boxes in the photo's pixels and their scores, best first, down to a faint score."""
    side = stage.spec.side
    found = _detect_in_tiles(photo, stage, 1)
    zoom = 1
    while zoom < MAX_ZOOM and side * zoom * 1.5 <= max(photo.size):
        scale = side * zoom / max(photo.size)
        sizes = box_sides(found[found[:, 4] >= LEAF_SCORE]) * scale
        if np.quantile(sizes, 0.25) > SMALL_PX if len(sizes) else zoom >= MAX_ZOOM_WHEN_EMPTY:
            break
        zoom *= 2
        closer = _detect_in_tiles(photo, stage, zoom)
        # Large leaves are the wider view's to find: up close, their parts pass for leaves.
        found = _suppress(np.vstack([found, closer[box_sides(closer) * scale < 2 * SMALL_PX]]))
    return found[:, :4], found[:, 4]


def box_sides(boxes: Boxes) -> NDArray[np.float64]:
    """The side of a square as large as each box."""
    return np.sqrt((boxes[:, 2] - boxes[:, 0]) * (boxes[:, 3] - boxes[:, 1]))


def _detect_in_tiles(photo: Photo, stage: Stage, zoom: int) -> Boxes:
    """(N, 5) boxes and scores from overlapping tiles."""
    sizing = stage.spec.sizing
    tile_zoom = min(zoom, 2) if sizing.flexible else 1
    reach = max(photo.size) * tile_zoom / zoom
    limits = np.array([0, 0, *photo.size])
    found = []
    for (x0, x1), (y0, y1) in product(*(_spans(edge, reach) for edge in photo.size)):
        tile = np.array([x0, y0, x1, y1])
        zoomed = sizing.zoomed(zoom * max(x1 - x0, y1 - y0) / max(photo.size))
        frame = box_view(tile, zoomed if sizing.flexible else sizing, margin=0)
        (outputs,) = stage.run([frame.cut(photo, fill=PAD_GREY)])
        kept = outputs["scores"] >= MIN_SCORE
        boxes = frame.points_to_photo(outputs["boxes"][kept].reshape(-1, 2)).reshape(-1, 4)
        boxes = boxes.clip(np.tile(tile[:2], 2), np.tile(tile[2:], 2))
        # A box on a seam is part of a leaf that the next tile sees whole.
        on_seam = (np.abs(boxes - tile) * frame.scale < 4) & ~np.isclose(tile, limits)
        whole = ~on_seam.any(1) & (box_sides(boxes) >= 2)
        found.append(np.c_[boxes, outputs["scores"][kept]][whole])
    return _suppress(np.vstack(found))


def _spans(edge: int, reach: float) -> list[tuple[float, float]]:
    if reach >= edge:
        return [(0, edge)]
    count = math.ceil((edge - reach) / (reach * (1 - TILE_OVERLAP))) + 1
    return [(start, start + reach) for start in np.linspace(0, edge - reach, count)]


def _suppress(found: Boxes) -> Boxes:
    xywh = np.c_[found[:, :2], found[:, 2:4] - found[:, :2]]
    kept = cv2.dnn.NMSBoxes(xywh.tolist(), found[:, 4].tolist(), 0, SAME_BOX_IOU)
    return found[np.asarray(kept, int)]
