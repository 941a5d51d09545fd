"""The pixels that a polygon or a rectangle covers."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial, reduce
from itertools import pairwise
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from pycocotools import mask as coco_mask

from mm_leafdisease.tool.structures import Box

Size = tuple[int, int]  # width, height
_LONGEST_OUTLINE_PX = 200_000


@dataclass(frozen=True, eq=False)
class BoxMask:
    """Some pixels of a photo, within a box."""

    x0: int
    y0: int
    inside: NDArray[np.bool_]

    @classmethod
    def empty(cls) -> Self:
        return cls(0, 0, np.zeros((0, 0), bool))

    @property
    def box(self) -> Box:
        return self.x0, self.y0, self.x0 + self.inside.shape[1], self.y0 + self.inside.shape[0]

    @property
    def area(self) -> int:
        return int(np.count_nonzero(self.inside))

    def view(self, canvas: NDArray) -> NDArray:
        """The part of a photo-sized array that lies under the box."""
        x0, y0, x1, y1 = self.box
        return canvas[y0:y1, x0:x1]

    def within(self, box: Box) -> NDArray[np.bool_]:
        """A view of the pixels that lie in `box`."""
        x0, y0, x1, y1 = np.maximum(np.subtract(box, (self.x0, self.y0) * 2), 0)
        return self.inside[y0:y1, x0:x1]

    def trimmed(self, size: Size) -> "BoxMask":
        """The pixels that lie in a photo of `size`, in their tightest box."""
        inside = self.within((0, 0, *size))
        rows, columns = np.flatnonzero(inside.any(1)), np.flatnonzero(inside.any(0))
        if not rows.size:
            return BoxMask.empty()
        tight = inside[rows[0] : rows[-1] + 1, columns[0] : columns[-1] + 1]
        x0, y0 = max(self.x0, 0) + int(columns[0]), max(self.y0, 0) + int(rows[0])
        return BoxMask(x0, y0, tight.copy())


def polygons(rings: Sequence[ArrayLike], *, relative: bool = False) -> Callable[[Size], BoxMask]:
    """Rings of (x, y) corners, in pixels or as shares of the photo's sides."""
    corners = [np.asarray(ring, float).reshape(-1, 2) for ring in rings]
    return partial(_fill, [ring for ring in corners if len(ring) >= 3], relative)


def rectangle(corners: ArrayLike, *, relative: bool = False) -> Callable[[Size], BoxMask]:
    """The upright rectangle around some points."""
    points = np.asarray(corners, float).reshape(-1, 2)

    def draw(size: Size) -> BoxMask:
        scaled = np.floor(points * (size if relative else 1) + 0.5).clip(0, size).astype(int)
        (x0, y0), (x1, y1) = scaled.min(0).tolist(), scaled.max(0).tolist()
        return BoxMask(x0, y0, np.ones((y1 - y0, x1 - x0), bool))

    return draw


def nothing(_size: Size) -> BoxMask:
    return BoxMask.empty()


def from_rle(rle: Mapping[str, Any]) -> NDArray[np.bool_]:
    return coco_mask.decode(rle).view(bool)


def _fill(rings: list[NDArray], relative: bool, size: Size) -> BoxMask:
    """The pixels whose centres are inside. Counting edge pixels too would inflate small lesions."""
    if not rings:
        return BoxMask.empty()
    rings = [ring * size for ring in rings] if relative else rings
    corners = np.concatenate(rings)
    start = np.floor(corners.min(0)).clip(0, size).astype(int)
    width, height = (np.ceil(corners.max(0)).clip(0, size).astype(int) - start).tolist()
    if not width or not height:
        return BoxMask.empty()
    inside = np.zeros((height, width), bool, order="F")
    for ring in rings:
        fans = ([fan.ravel().tolist()] for fan in _fans(ring - start))
        parts = (from_rle(coco_mask.frPyObjects(fan, height, width)[0]) for fan in fans)
        inside |= reduce(np.logical_xor, parts)
    x0, y0 = start.tolist()
    return BoxMask(x0, y0, inside).trimmed(size)


def _fans(ring: NDArray) -> Iterator[NDArray]:
    """Polygons whose exclusive or is `ring`. pycocotools' memory grows with an outline's length."""
    lengths = np.abs(np.diff(ring[1:], axis=0)).max(1).cumsum()
    cuts = 2 + np.flatnonzero(np.diff(lengths // _LONGEST_OUTLINE_PX))
    for first, last in pairwise([1, *cuts.tolist(), len(ring) - 1]):
        yield np.concatenate([ring[:1], ring[first : last + 1]])
