"""Putting a leaf's classes back in the photo's pixels, each pixel on one leaf at most."""

import math
from collections.abc import Sequence

import cv2
import numpy as np

from mm_leafdisease.tool.cascade.leaf import LeafPrediction
from mm_leafdisease.tool.cascade.outlines import NOT_LEAF
from mm_leafdisease.tool.cascade.stage import binary_logits
from mm_leafdisease.tool.imaging.frame import Frame
from mm_leafdisease.tool.structures import FIRST_LESION, CellMask, Pixels

CELL_CROP_PX = 0.75  # the most that a cell may span of the pixels that the network saw


def paste_leaves(
    leaves: Sequence[LeafPrediction], photo_size: tuple[int, int]
) -> list[CellMask | None]:
    """The classes of each leaf; None where there are none to give, or no pixel is left to it."""
    masks: list[CellMask | None] = [None] * len(leaves)
    cell_sizes = [_cell_px(leaf) for leaf in leaves]
    pasted: list[CellMask] = []
    # Coarse cells first: they are whole numbers of the finer ones, which can then avoid them.
    for index in sorted(range(len(leaves)), key=lambda index: -cell_sizes[index]):
        leaf = leaves[index]
        if leaf.leaf_logits is None and leaf.logits is None:
            continue
        mask = _paste(leaf, cell_sizes[index], photo_size, pasted)
        if mask is not None:
            masks[index] = mask
            pasted.append(mask)
    return masks


def _cell_px(leaf: LeafPrediction) -> int:
    scale = leaf.frame.resized((leaf.crop.shape[1], leaf.crop.shape[0])).scale
    return 2 ** max(math.floor(math.log2(CELL_CROP_PX / scale)), 0)


def _paste(
    leaf: LeafPrediction, cell_px: int, photo_size: tuple[int, int], pasted: Sequence[CellMask]
) -> CellMask | None:
    grid = Frame.of_box((0, 0, cell_px, cell_px), (1, 1))
    reach = 0 if leaf.leaf_logits is None else 4 / leaf.frame.scale
    bounds = np.clip(leaf.bounds + np.array([-1, -1, 1, 1]) * reach, 0, photo_size * 2) / cell_px
    if (bounds[2:] <= bounds[:2]).any():
        return None
    grid = grid.window([*np.floor(bounds[:2]), *np.ceil(bounds[2:])])
    if leaf.leaf_logits is None:
        free = np.ones(grid.size[::-1], np.uint8)
    else:
        free = (grid.take(leaf.leaf_logits, leaf.frame, fill=NOT_LEAF) > 0).view(np.uint8)
    x0, y0, x1, y1 = grid.bounds
    for other in pasted:
        left, top, right, bottom = other.box_xyxy
        if left < x1 and right > x0 and top < y1 and bottom > y0:
            free &= grid.take(other.cells, _frame_of(other), ids=True) == 0
    x, y, width, height = cv2.boundingRect(free)
    if not width:
        return None
    free = free[y : y + height, x : x + width]
    grid = grid.window((x, y, x + width, y + height))
    cells = np.zeros_like(free) if leaf.leaf_logits is None else free.copy()
    if leaf.logits is not None:
        _add_lesions(cells, free, grid, leaf)
    x0, y0, x1, y1 = np.minimum(grid.bounds.round(), photo_size * 2).astype(int).tolist()
    return CellMask(cells=cells, box_xyxy=(x0, y0, x1, y1), cell_px=cell_px)


def _add_lesions(cells: Pixels, free: Pixels, grid: Frame, leaf: LeafPrediction) -> None:
    assert leaf.logits is not None
    lesion_logits = binary_logits(leaf.logits, FIRST_LESION)
    source = leaf.frame.resized((lesion_logits.shape[1], lesion_logits.shape[0]))
    x, y, width, height = cv2.boundingRect((lesion_logits > 0).view(np.uint8))
    if not width:
        return
    # Most leaves are mostly healthy, so only the part that holds lesions is resampled.
    bounds = source.window((x - 1, y - 1, x + width + 1, y + height + 1)).bounds
    bounds = (bounds - np.tile(grid.bounds[:2], 2)) * grid.scale + (0, 0, 1, 1)
    x0, y0, x1, y1 = np.clip(bounds, 0, grid.size * 2).astype(int)
    if x0 == x1 or y0 == y1:
        return
    part = grid.window((x0, y0, x1, y1))
    diseased = (part.take(lesion_logits, source, fill=None) > 0) & (free[y0:y1, x0:x1] > 0)
    kinds = leaf.logits[FIRST_LESION:].argmax(0).astype(np.uint8) + FIRST_LESION
    one_kind = len(leaf.logits) == FIRST_LESION + 1
    ids = np.uint8(FIRST_LESION) if one_kind else part.take(kinds, source, fill=None, ids=True)
    np.copyto(cells[y0:y1, x0:x1], ids, where=diseased)


def _frame_of(mask: CellMask) -> Frame:
    x0, y0 = mask.box_xyxy[:2]
    height, width = mask.cells.shape
    box = (x0, y0, x0 + width * mask.cell_px, y0 + height * mask.cell_px)
    return Frame.of_box(box, (width, height))
