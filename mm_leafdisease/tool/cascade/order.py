"""The order of a photo's leaves, and which of them the photo is of."""

import math
from collections.abc import Sequence
from dataclasses import replace

from mm_leafdisease.tool.structures import Flag, LeafResult

CENTRE_SPREAD = 0.25  # of the photo: how far off centre a leaf counts about half


def arrange(leaves: Sequence[LeafResult]) -> tuple[LeafResult, ...]:
    """Put leaves in rows from the top, each from the left, and mark the main one."""
    if not leaves:
        return ()
    main = max(leaves, key=_prominence)
    rows: list[list[LeafResult]] = []
    for leaf in sorted(leaves, key=lambda leaf: _centre(leaf)[1]):
        if rows and _centre(leaf)[1] < rows[-1][0].box_xyxy[3]:
            rows[-1].append(leaf)
        else:
            rows.append([leaf])
    ordered = (leaf for row in rows for leaf in sorted(row, key=_centre))
    return tuple(replace(leaf, main=True) if leaf is main else leaf for leaf in ordered)


def _centre(leaf: LeafResult) -> tuple[float, float]:
    x0, y0, x1, y1 = leaf.box_xyxy
    return (x0 + x1) / 2, (y0 + y1) / 2


def _prominence(leaf: LeafResult) -> float:
    x0, y0, x1, y1 = leaf.box_xyxy
    (x, y), (width, height) = _centre(leaf), leaf.photo_size
    off_centre = math.hypot(x / width - 0.5, y / height - 0.5) / CENTRE_SPREAD
    focus = 0.5 if Flag.BLURRED in leaf.flags else 1
    return (leaf.leaf_area_px or (x1 - x0) * (y1 - y0)) * focus / (1 + off_centre**2)
