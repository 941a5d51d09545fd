"""Leaves and lesions drawn over their photo."""

import cv2
import numpy as np

from mm_leafdisease.tool.structures import (
    FIRST_LESION,
    CellMask,
    LeafResult,
    PhotoResult,
    Pixels,
    is_trusted,
)

Colour = tuple[int, int, int]

# IBM's colour-blind safe palette, as RGB. Blue leads: it stands out from any leaf in any vision.
_LESION_COLOURS = ((100, 143, 255), (220, 38, 127), (255, 176, 0), (120, 94, 240), (254, 97, 0))
_TINT = 0.45  # shows in a thumbnail, and the lesion can still be judged through it
_BLACK, _WHITE = (0, 0, 0), (255, 255, 255)
_FONT = cv2.FONT_HERSHEY_SIMPLEX


def lesion_colour(index: int) -> Colour:
    """The RGB colour of a model's `index`-th lesion class."""
    return _LESION_COLOURS[index % len(_LESION_COLOURS)]


def draw_overlay(pixels: Pixels, result: PhotoResult) -> Pixels:
    """A BGR copy of the whole photo, given at any scale, with its leaves drawn and numbered."""
    canvas = pixels.copy()
    scale = np.divide(pixels.shape[1::-1], result.size)
    boxes = [np.multiply(leaf.box_xyxy, np.tile(scale, 2)) for leaf in result.leaves]
    for leaf, box in zip(result.leaves, boxes, strict=True):
        x0, y0, x1, y1 = box.round().astype(int)
        draw_leaf(canvas[y0:y1, x0:x1], leaf.classes, boxed=leaf.leaf_area_px is None)
    for number, (leaf, box) in enumerate(zip(result.leaves, boxes, strict=True), 1):
        _label(canvas, _caption(number, leaf), int(box[0] + box[2]) // 2, int(box[1]))
    if not result.leaves:
        _label(canvas, "no leaf", 0, 0)
    return canvas


def draw_leaf(view: Pixels, classes: CellMask | None, *, boxed: bool) -> None:
    """Draw on `view`, the leaf's box at any scale; `boxed` is for a leaf with no outline."""
    if not view.size:
        return
    height, width = view.shape[:2]
    thickness = 1 + max(height, width) // 900
    ids = (
        np.zeros((height, width), np.uint8) if classes is None else _ids_at(classes, width, height)
    )
    outline = contours_of(np.ones_like(ids) if boxed else ids)
    cv2.polylines(view, outline, True, _BLACK, thickness + 1)
    cv2.polylines(view, outline, True, _WHITE, thickness)
    for class_id in range(FIRST_LESION, int(ids.max()) + 1):
        lesions = (ids == class_id).view(np.uint8)
        x, y, w, h = cv2.boundingRect(lesions)
        if not w:
            continue
        colour = lesion_colour(class_id - FIRST_LESION)[::-1]
        part, lesions = view[y : y + h, x : x + w], lesions[y : y + h, x : x + w]
        tint = np.column_stack([np.eye(3) * (1 - _TINT), np.multiply(colour, _TINT)])
        cv2.copyTo(cv2.transform(part, tint), lesions, part)
        cv2.polylines(part, contours_of(lesions), True, colour, thickness)


def _ids_at(classes: CellMask, width: int, height: int) -> Pixels:
    x0, y0, x1, y1 = classes.box_xyxy
    rows, columns = classes.cells.shape
    # The last cells may reach past the box.
    size = (
        round(width * columns * classes.cell_px / (x1 - x0)),
        round(height * rows * classes.cell_px / (y1 - y0)),
    )
    ids = cv2.resize(classes.cells, size, interpolation=cv2.INTER_NEAREST_EXACT)
    return np.ascontiguousarray(ids[:height, :width], np.uint8)


def contours_of(mask: Pixels) -> list[np.ndarray]:
    return list(cv2.findContours(mask, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)[0])


def _caption(number: int, leaf: LeafResult) -> str:
    severity = "" if leaf.severity_pct is None else f": {leaf.severity_pct:.1f}%"
    return f"{number}{severity}{'' if is_trusted(leaf.flags) else ' !'}"


def _label(canvas: Pixels, text: str, centre_x: int, bottom: int) -> None:
    size = max(0.45, max(canvas.shape) / 2400)
    (width, height), _ = cv2.getTextSize(text, _FONT, size, 1)
    x = max(0, min(centre_x - width // 2, canvas.shape[1] - width - 4))
    y = max(bottom, height + 4)
    cv2.rectangle(canvas, (x, y - height - 4), (x + width + 4, y), _BLACK, cv2.FILLED)
    cv2.putText(canvas, text, (x + 2, y - 3), _FONT, size, _WHITE, 1, cv2.LINE_AA)
