"""One leaf's picture for the report: a JPEG, and its overlay as paths, sharp at any zoom."""

from dataclasses import dataclass
from math import sqrt

import cv2
import numpy as np

from mm_leafdisease.tool.imaging.overlay import contours_of
from mm_leafdisease.tool.imaging.photo import Photo
from mm_leafdisease.tool.imaging.preview import encode_jpeg, shrunk
from mm_leafdisease.tool.structures import FIRST_LESION, Box, CellMask, Pixels

# Between these long sides a leaf is shown at half the photo's resolution, which decodes quickly.
_SMALLEST_HALVED_PX, _LONGEST_PX = 800, 2400
_BYTES_PER_PIXEL = 0.1  # of a smooth leaf's JPEG
_MARGIN = 0.05


@dataclass(frozen=True)
class CloseUp:
    jpeg: bytes
    view_box: str  # the picture's place among the paths, as SVG gives it
    paths: list[str]  # SVG: the outline, then each lesion class

    @property
    def size_bytes(self) -> int:
        return len(self.jpeg) + sum(map(len, self.paths))


def close_up(
    photo: Photo, box: Box, classes: CellMask | None, *, boxed: bool, most_bytes: float
) -> CloseUp:
    """As large as `most_bytes` allows. `boxed` is for a leaf with no outline."""
    corners = np.reshape(box, (2, 2))
    margin = _MARGIN * np.ptp(corners, axis=0).max() + 1
    corners = np.clip(corners + margin * np.array([[-1], [1]]), 0, photo.size)
    extent = np.maximum(corners[1] - corners[0], 1)
    largest = min(_LONGEST_PX / extent.max(), sqrt(most_bytes / _BYTES_PER_PIXEL / extent.prod()))
    pixels = photo.pixels(min(max(0.5, _SMALLEST_HALVED_PX / extent.max()), largest))
    scale = np.divide(pixels.shape[1::-1], photo.size)
    (left, top), (right, bottom) = np.floor(corners[0] * scale), np.ceil(corners[1] * scale)
    crop = shrunk(pixels[int(top) : int(bottom), int(left) : int(right)], largest / scale[0])

    classes = classes or CellMask(cells=np.zeros((1, 1), np.uint8), box_xyxy=box)
    origin = ((left, top) / scale - box[:2]) / classes.cell_px - 0.5  # paths join cell centres
    size = (right - left, bottom - top) / scale / classes.cell_px
    width, height = np.subtract(box[2:], box[:2]) // classes.cell_px
    paths = [f"M0 0H{width}V{height}H0z" if boxed else _path(classes.cells, tolerance=1)]
    for class_id in range(FIRST_LESION, int(classes.cells.max()) + 1):
        paths.append(_path((classes.cells == class_id).view(np.uint8), tolerance=0.6))

    room = max(most_bytes - sum(map(len, paths)), most_bytes / 2)
    while len(jpeg := encode_jpeg(crop, quality=80, thin_lines=False)) > room:
        crop = shrunk(crop, 0.95 * sqrt(room / len(jpeg)))
    return CloseUp(jpeg, " ".join(f"{value:.1f}" for value in (*origin, *size)), paths)


def _path(mask: Pixels, *, tolerance: float) -> str:
    parts = []
    for contour in contours_of(mask):
        points = cv2.approxPolyDP(contour, tolerance, True)[:, 0]
        steps = " ".join(map(str, (points[1:] - points[:-1]).ravel().tolist()))
        parts.append(f"M{points[0, 0]} {points[0, 1]}l{steps or '0 0'}z".replace(" -", "-"))
    return "".join(parts)
