"""Each lesion of a leaf: its class, size, position and shape."""

from dataclasses import dataclass
from itertools import compress
from math import sqrt

import cv2
import numpy as np
from numpy.typing import NDArray

from mm_leafdisease.tool.structures import FIRST_LESION, Box, CellMask, Pixels


@dataclass(frozen=True, kw_only=True)
class Lesion:
    """Diseased pixels that touch, corners included. Lengths are in pixels of the photo."""

    class_id: int  # the class that covers most of it
    area_px: int
    centre_xy: tuple[float, float]
    box_xyxy: Box
    length_px: float  # the axes of the ellipse with the same second moments
    width_px: float
    solidity: float  # area over the area of the convex hull


def find_lesions(classes: CellMask) -> list[Lesion]:
    """The lesions of one leaf, from the top down. Their areas add up to its lesion area."""
    diseased = (classes.cells >= FIRST_LESION).view(np.uint8)
    left, top, width, height = cv2.boundingRect(diseased)
    if not width:
        return []
    diseased = diseased[top : top + height, left : left + width]
    _, numbers = cv2.connectedComponents(diseased)
    contours, links = cv2.findContours(diseased, cv2.RETR_CCOMP, cv2.CHAIN_APPROX_SIMPLE)
    lesions = []
    for contour in compress(contours, links[0, :, 3] < 0):  # the others are holes
        x, y, w, h = cv2.boundingRect(contour)
        number = numbers[contour[0, 0, 1], contour[0, 0, 0]]
        inside = (numbers[y : y + h, x : x + w] == number).view(np.uint8)
        lesions.append(_measure(classes, inside, contour, left + x, top + y))
    return sorted(lesions, key=lambda lesion: (lesion.box_xyxy[1], lesion.box_xyxy[0]))


def _measure(classes: CellMask, inside: Pixels, contour: NDArray, column: int, row: int) -> Lesion:
    rows, columns = inside.shape
    cell = classes.cell_px
    left, top, right, bottom = classes.box_xyxy
    x0, y0 = left + column * cell, top + row * cell
    box = (x0, y0, min(x0 + columns * cell, right), min(y0 + rows * cell, bottom))
    ids = classes.cells[row : row + rows, column : column + columns][inside.view(bool)]

    moments = cv2.moments(inside, binaryImage=True)
    count = moments["m00"]
    # A cell is a square, not a point: it adds a variance of 1/12 along each axis.
    mean_variance = (moments["mu20"] + moments["mu02"]) / (2 * count) + 1 / 12
    spread = sqrt(((moments["mu20"] - moments["mu02"]) / 2) ** 2 + moments["mu11"] ** 2) / count
    # The hull of the squares is that of their centres, grown by half a cell on every side.
    hull_area = cv2.contourArea(cv2.convexHull(contour)) + rows + columns - 1
    return Lesion(
        class_id=int(np.bincount(ids).argmax()),
        area_px=CellMask(cells=inside, box_xyxy=box, cell_px=cell).area_px(1),
        centre_xy=(
            min(x0 + (moments["m10"] / count + 0.5) * cell, right),
            min(y0 + (moments["m01"] / count + 0.5) * cell, bottom),
        ),
        box_xyxy=box,
        length_px=4 * sqrt(mean_variance + spread) * cell,
        width_px=4 * sqrt(mean_variance - spread) * cell,
        solidity=count / hull_area,
    )
