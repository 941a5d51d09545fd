"""Masks held as runs of equal pixels: small in memory, and quick to count."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True, eq=False)
class Runs:
    """A 2-D array, row by row. No run crosses the end of a row."""

    values: NDArray
    lengths: NDArray[np.int32]
    shape: tuple[int, int]  # height, width

    @classmethod
    def pack(cls, array: NDArray) -> Self:
        flat = array.ravel()
        changes = np.empty(flat.size, bool)
        np.not_equal(flat[1:], flat[:-1], out=changes[1:])
        changes[:: array.shape[1]] = True
        starts = np.flatnonzero(changes)
        lengths = np.diff(starts, append=flat.size).astype(np.int32)
        return cls(flat[starts], lengths, (array.shape[0], array.shape[1]))

    @property
    def starts(self) -> NDArray[np.int64]:
        """Where each run begins in the flattened array."""
        return np.cumsum(self.lengths, dtype=np.int64) - self.lengths

    def unpack(self) -> NDArray:
        return np.repeat(self.values, self.lengths).reshape(self.shape)

    def holding(self, values: NDArray) -> Self:
        """The same runs with other values."""
        return replace(self, values=values)

    def areas(self, count: int = 0) -> NDArray[np.int64]:
        """The number of pixels of each value from 0 up, for at least `count` values."""
        return np.bincount(self.values, self.lengths, count).astype(np.int64)

    def boxes(self, count: int) -> NDArray[np.int64]:
        """(count, 4): x0, y0, x1, y1 around each of the values 1 to `count`, which must occur."""
        rows, columns = np.divmod(self.starts, self.shape[1])
        boxes = np.zeros((4, count + 1), np.int64)
        boxes[:2] = max(self.shape)
        np.minimum.at(boxes[0], self.values, columns)
        np.minimum.at(boxes[1], self.values, rows)
        np.maximum.at(boxes[2], self.values, columns + self.lengths)
        np.maximum.at(boxes[3], self.values, rows + 1)
        return boxes.T[1:]
