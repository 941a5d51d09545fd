"""From predicted masks to polygons that have few points and keep each leaf's severity."""

from collections.abc import Iterator, Sequence
from math import sqrt

import cv2
import numpy as np
from numpy.typing import NDArray

from mm_leafdisease.tool.labels.raster.shapes import Size, polygons
from mm_leafdisease.tool.structures import (
    FIRST_LESION,
    LEAF,
    CellMask,
    LeafResult,
    PhotoResult,
    severity_pct,
)

Ring = NDArray[np.float64]  # (N, 2): x, y
Traced = list[tuple[int, Ring]]  # class ids and polygons, the outline first

_TOLERANCE_PCT = 0.1
# Tried in turn until the severity is right. The last follows every pixel, so it always is.
_COARSENESS = (1, 1, 1, 0.7, 0.7, 0.7, 0.4, 0.4, 0)
_LEAST_ERROR_CELLS = 0.75  # under this, the steps of a slanting edge would all be kept
_ERROR_SHARE = {LEAF: 0.007, FIRST_LESION: 0.025}  # of the square root of the area
_MOST_GAIN = 0.1


def trace_leaves(result: PhotoResult) -> list[Traced]:
    """The polygons of each leaf. Holes are joined on by a seam of no width."""
    leaves = result.leaves
    tries = np.zeros(len(leaves), int)
    gains = np.ones(len(leaves))  # how much larger lesions are drawn, to make up for what is lost
    traced = [_trace(leaf, _COARSENESS[0], 1) for leaf in leaves]
    last = len(_COARSENESS) - 1
    wanted = np.array([leaf.severity_pct for leaf in leaves], float)
    while True:
        drawn = _severities(traced, result.size)
        wrong = ~np.isnan(wanted) & ~(abs(drawn - wanted) <= _TOLERANCE_PCT)
        # A leaf that is traced exactly and still wrong is overlapped by a neighbour's polygon.
        again = (wrong | (wrong & (tries == last)).any()) & (tries < last)
        if not again.any():
            return traced
        for index in np.flatnonzero(again):
            tries[index] += 1
            if drawn[index] > 0 and wanted[index] > 0:
                gain = gains[index] * wanted[index] / drawn[index]
                gains[index] = np.clip(gain, 1 - _MOST_GAIN, 1 + _MOST_GAIN)
            traced[index] = _trace(leaves[index], _COARSENESS[tries[index]], gains[index])


def _severities(traced: Sequence[Traced], size: Size) -> NDArray[np.float64]:
    """What the polygons give when they are read back, with later leaves on top."""
    owners = np.zeros(size[::-1], np.uint16)
    diseased = np.zeros(size[::-1], bool)
    for number, shapes in enumerate(traced, 1):
        for class_id, ring in shapes:
            mask = polygons([ring])(size)
            canvas, value = (owners, number) if class_id == LEAF else (diseased, True)
            mask.view(canvas)[mask.inside] = value
    bins = len(traced) + 1
    leaf_px, lesion_px = np.zeros(bins), np.zeros(bins)
    for top in range(0, size[1], 256):  # bincount would make a 64-bit copy of a whole scan
        band = owners[top : top + 256]
        leaf_px += np.bincount(band[band > 0], minlength=bins)
        lesion_px += np.bincount(band[diseased[top : top + 256]], minlength=bins)
    return np.array(list(map(severity_pct, lesion_px[1:], leaf_px[1:])), float)


def _trace(leaf: LeafResult, coarseness: float, gain: float) -> Traced:
    if leaf.classes is None:
        return []
    cells = leaf.classes.cells
    traced = []
    if leaf.leaf_area_px is not None:
        outlines = _polygons(cells >= LEAF, leaf.classes, coarseness, _ERROR_SHARE[LEAF], 1)
        traced += [(LEAF, ring) for ring in outlines]
    for class_id in range(FIRST_LESION, int(cells.max()) + 1):
        share = _ERROR_SHARE[FIRST_LESION]
        lesions = _polygons(cells == class_id, leaf.classes, coarseness, share, gain)
        traced += [(class_id, ring) for ring in lesions]
    return traced


def _polygons(
    chosen: NDArray[np.bool_], grid: CellMask, coarseness: float, error_share: float, gain: float
) -> Iterator[Ring]:
    corner, far_corner = np.reshape(grid.box_xyxy, (2, 2))
    for rings in _regions(chosen):
        placed = []
        for position, ring in enumerate(rings):
            error = coarseness * max(_LEAST_ERROR_CELLS, error_share * sqrt(abs(_area(ring))))
            ring = _simplified(ring, error, 1 if position else gain)
            placed.append(np.clip(corner + ring * grid.cell_px, corner, far_corner).round(1))
        ring = _joined(*placed)
        # LabelMe drops any repeat of the first point, such as the end of a seam.
        _, first, counts = np.unique(ring, axis=0, return_index=True, return_counts=True)
        yield np.roll(ring, -first[counts == counts.min()].min(), axis=0)


def _regions(chosen: NDArray[np.bool_]) -> Iterator[list[Ring]]:
    """Each region's outer ring and then its holes, through every corner of the cells on them."""
    # OpenCV traces the centres of pixels. In a doubled mask, those round to the cells' corners.
    doubled = chosen.view(np.uint8).repeat(2, axis=0).repeat(2, axis=1)
    contours, hierarchy = cv2.findContours(doubled, cv2.RETR_CCOMP, cv2.CHAIN_APPROX_NONE)
    regions: dict[int, list[Ring]] = {}
    for index, contour in enumerate(contours):
        ring = ((contour.reshape(-1, 2) + 1) // 2).astype(float)
        ring = ring[(ring != np.roll(ring, 1, axis=0)).any(axis=1)]
        parent = hierarchy.reshape(-1, 4)[index, 3]
        rings = regions.setdefault(index if parent < 0 else parent, [])
        rings.insert(0 if parent < 0 else len(rings), ring)
    yield from regions.values()


def _simplified(ring: Ring, error: float, gain: float) -> Ring:
    """A ring within about `error` of `ring`, with `gain` times its area."""
    before, after = np.roll(ring, 1, axis=0), np.roll(ring, -1, axis=0)
    exact = ring[(before + after != 2 * ring).any(axis=1)]
    if not error or len(exact) == 4:
        return exact
    middles = ((ring + after) / 2).astype(np.float32)
    few = cv2.approxPolyDP(middles, error, True).reshape(-1, 2).astype(float)
    if len(few) < 3 or _area(few) / _area(ring) < 0.5:
        return _simplified(ring, error / 2 if error > 0.3 else 0, gain)
    # Chords cut inside a rounded shape: move every point outward until the area is back.
    for _ in range(2):
        slopes = (np.roll(few, -1, axis=0) - np.roll(few, 1, axis=0))[:, ::-1] * (0.5, -0.5)
        lengths = np.linalg.norm(slopes, axis=1, keepdims=True).clip(1e-9)
        few += slopes / lengths * (gain * _area(ring) - _area(few)) / lengths.sum()
    return few


def _area(ring: Ring) -> float:
    return cv2.contourArea(ring.astype(np.float32), oriented=True)


def _joined(outer: Ring, *holes: Ring) -> Ring:
    """One polygon that goes in to each hole, around it, and out the same way."""
    for hole in holes:
        start = np.linalg.norm(outer - hole.mean(axis=0), axis=1).argmin()
        entry = np.linalg.norm(hole - outer[start], axis=1).argmin()
        outer = np.concatenate([outer[: start + 1], hole[entry:], hole[: entry + 1], outer[start:]])
    return outer
