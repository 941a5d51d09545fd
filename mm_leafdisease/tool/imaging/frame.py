"""Pixel grids laid over a photo, and resampling from one to another.

A crop, a network's output and a reduced decode are all frames over the same photo, so cropping
and pasting back are one operation.
"""

import math
from dataclasses import dataclass
from typing import Any, Self

import cv2
import numpy as np
from numpy.typing import ArrayLike, NDArray

from mm_leafdisease.tool.imaging.photo import Photo
from mm_leafdisease.tool.structures import Pixels

# A decode slightly coarser than the crop is as good, and often half the size.
DECODE_SLACK = 0.75


@dataclass(frozen=True, eq=False)
class Frame:
    """A grid of `size` (width, height) pixels. Coordinates are continuous: (0, 0) is a corner."""

    to_photo: NDArray[Any]  # 3×3 affine
    size: tuple[int, int]

    @classmethod
    def of_box(cls, box_xyxy: ArrayLike, size: tuple[int, int]) -> Self:
        x0, y0, x1, y1 = np.asarray(box_xyxy, float)
        matrix = [[(x1 - x0) / size[0], 0, x0], [0, (y1 - y0) / size[1], y0], [0, 0, 1]]
        return cls(np.array(matrix), size)

    @classmethod
    def of_photo(cls, photo_size: tuple[int, int], values: NDArray[Any]) -> Self:
        """The frame of an array that covers the whole photo, at any resolution."""
        return cls.of_box((0, 0, *photo_size), (values.shape[1], values.shape[0]))

    @classmethod
    def turned(
        cls,
        centre: ArrayLike,
        angle: float,
        extent: tuple[float, float],
        size: tuple[int, int],
    ) -> Self:
        """A rectangle of `extent` photo pixels whose x axis points along `angle` (radians)."""
        cos, sin = math.cos(angle), math.sin(angle)
        matrix = np.eye(3)
        matrix[:2, :2] = np.array([[cos, -sin], [sin, cos]]) * np.divide(extent, size)
        matrix[:2, 2] = np.asarray(centre) - matrix[:2, :2] @ size / 2
        return cls(matrix, size)

    @property
    def from_photo(self) -> NDArray[np.float64]:
        return cv2.invert(self.to_photo)[1]

    @property
    def scale(self) -> float:
        """Pixels of this frame for each pixel of the photo, along one side."""
        (a, b, _), (c, d, _) = self.to_photo[:2].tolist()
        return abs(a * d - b * c) ** -0.5

    @property
    def bounds(self) -> NDArray[np.float64]:
        """The upright box in the photo that holds the frame."""
        width, height = self.size
        xs, ys = (
            (c, c + a * width, c + b * height, c + a * width + b * height)
            for a, b, c in self.to_photo[:2].tolist()
        )
        return np.array([min(xs), min(ys), max(xs), max(ys)], float)

    def points_to_photo(self, points: ArrayLike) -> NDArray[np.float64]:
        return np.asarray(points) @ self.to_photo[:2, :2].T + self.to_photo[:2, 2]

    def window(self, box_xyxy: ArrayLike, size: tuple[int, int] | None = None) -> "Frame":
        """The frame of a box given in this frame's pixels, by default at the same resolution."""
        x0, y0, x1, y1 = np.asarray(box_xyxy)
        return self.place(Frame.of_box(box_xyxy, size or (int(x1 - x0), int(y1 - y0))))

    def place(self, inner: "Frame") -> "Frame":
        """Take a frame that was laid over this one's pixels to the photo."""
        return Frame(self.to_photo @ inner.to_photo, inner.size)

    def resized(self, size: tuple[int, int]) -> "Frame":
        return self.window((0, 0, *self.size), size)

    def take(
        self, values: NDArray[Any], source: "Frame", *, fill: float | None = 0, ids: bool = False
    ) -> NDArray[Any]:
        """Resample `values` from `source` to this frame; `fill=None` repeats the border."""
        matrix = source.from_photo[:2] @ self.to_photo
        matrix[:, 2] += (matrix[:, :2].sum(1) - 1) / 2  # OpenCV counts from pixel centres
        return cv2.warpAffine(
            values,
            matrix,
            self.size,
            flags=cv2.WARP_INVERSE_MAP | (cv2.INTER_NEAREST if ids else cv2.INTER_LINEAR),
            borderMode=cv2.BORDER_REPLICATE if fill is None else cv2.BORDER_CONSTANT,
            borderValue=(fill or 0,) * 4,
        )

    def shrink(self, pixels: Pixels, source: "Frame", *, fill: float | None = 0) -> Pixels:
        """Like `take`, but a much finer source is averaged first, so that no detail aliases."""
        matrix = source.from_photo @ self.to_photo
        factor = int(np.hypot(*matrix[:2, :2]).min() + 0.4)
        if factor > 1:
            x0, y0, x1, y1 = np.clip(Frame(matrix, self.size).bounds, 0, source.size * 2).astype(
                int
            )
            width, height = (x1 - x0) // factor, (y1 - y0) // factor
            if width and height:
                x1, y1 = x0 + width * factor, y0 + height * factor
                source = source.window((x0, y0, x1, y1), (width, height))
                pixels = cv2.resize(pixels[y0:y1, x0:x1], source.size, interpolation=cv2.INTER_AREA)
        return self.take(pixels, source, fill=fill)

    def cut(self, photo: Photo, *, fill: float | None = 0) -> Pixels:
        """This frame's view of the photo, decoded no larger than it needs."""
        pixels = photo.pixels(min(self.scale * DECODE_SLACK, 1))
        return self.shrink(pixels, Frame.of_photo(photo.size, pixels), fill=fill)
