"""Drawing one photo's labels, and lining them up with the photo."""

from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from mm_leafdisease.tool.imaging.photo import Photo, open_photo, turned_size
from mm_leafdisease.tool.labels.checks.duplicates import same_picture, thumbnail_of
from mm_leafdisease.tool.labels.checks.problems import Kind, LabelError
from mm_leafdisease.tool.labels.classes import ClassMap
from mm_leafdisease.tool.labels.formats.annotation import Annotation, Format
from mm_leafdisease.tool.labels.raster.drawing import (
    Drawing,
    draw_shapes,
    leaves_of_mask,
    lesions_of_mask,
)
from mm_leafdisease.tool.labels.raster.mask_pixels import UnknownValue, read_mask
from mm_leafdisease.tool.labels.raster.shapes import Size
from mm_leafdisease.tool.structures import LEAF, Pixels

_CLEARLY_BETTER = 0.03  # in the share of the photo's colour variance that the classes explain
# These tools show the photo upright. Masks and COCO come from all kinds of scripts.
_UPRIGHT_FORMATS = (Format.LABELME, Format.YOLO)


@dataclass(kw_only=True, eq=False)
class DrawnPhoto:
    annotation: Annotation
    path: Path  # where the pixels are
    drawing: Drawing
    thumbnail: Pixels
    unknown: list[UnknownValue]


def draw_photo(annotation: Annotation, classes: ClassMap) -> DrawnPhoto:
    path, photo, thumbnail = _labelled_photo(annotation)
    unknown: list[UnknownValue] = []
    if annotation.format is Format.MASKS:
        ids, unknown = read_mask(annotation.file, classes)
        _check_size((ids.shape[1], ids.shape[0]), photo, annotation)
        drawing = leaves_of_mask(ids) if LEAF in ids.values else lesions_of_mask(ids)
    else:
        size = annotation.size or photo.size
        _check_size(size, photo, annotation)
        drawing = draw_shapes(annotation.shapes, classes, size)
    if path != annotation.photo:
        state = (
            f"{annotation.photo} is another picture" if annotation.photo.is_file() else "no photo"
        )
        drawing.notes.append((Kind.EMBEDDED_PHOTO, state))
    if photo.orientation != 1:
        drawing = _upright(drawing, photo, thumbnail, annotation.format)
    return DrawnPhoto(
        annotation=annotation, path=path, drawing=drawing, thumbnail=thumbnail, unknown=unknown
    )


def _labelled_photo(annotation: Annotation) -> tuple[Path, Photo, Pixels]:
    """The photo's file, unless it is gone or no longer the picture that the labels hold."""

    def opened(path: Path) -> tuple[Path, Photo, Pixels]:
        photo = open_photo(path)
        return path, photo, thumbnail_of(photo)

    if not annotation.embedded:
        return opened(annotation.photo)
    inside = opened(annotation.file)
    if not annotation.photo.is_file():
        return inside
    beside = opened(annotation.photo)
    return (
        beside
        if beside[1].size == inside[1].size and same_picture(beside[2], inside[2])
        else inside
    )


def _check_size(size: Size, photo: Photo, annotation: Annotation) -> None:
    if photo.size not in (size, turned_size(size, photo.orientation)):
        sizes = "{}×{}, but {} is {}×{}".format(*size, annotation.photo, *photo.size)
        raise LabelError(Kind.WRONG_SIZE, annotation.file, sizes)


def _upright(drawing: Drawing, photo: Photo, thumbnail: Pixels, labels: Format) -> Drawing:
    """The size shows a quarter turn. For a half turn or a square, only the picture can tell."""
    fits_upright = drawing.size == photo.size
    fits_stored = turned_size(drawing.size, photo.orientation) == photo.size
    if fits_upright and (not fits_stored or labels in _UPRIGHT_FORMATS):
        return drawing
    turned = drawing.turned(photo.orientation)
    if fits_upright:
        gain = _explained(turned, thumbnail) - _explained(drawing, thumbnail)
        if gain < _CLEARLY_BETTER:
            if gain > -_CLEARLY_BETTER:
                drawing.notes.append((Kind.UNSURE_FRAME, ""))
            return drawing
    turned.notes.append((Kind.STORED_FRAME, ""))
    return turned


def _explained(drawing: Drawing, thumbnail: Pixels) -> float:
    """The share of the photo's colour variance that lies between the classes drawn."""
    classes = drawing.masks.classes.unpack()
    if not drawing.outlined:
        for x0, y0, x1, y1 in drawing.boxes:
            np.maximum(classes[y0:y1, x0:x1], LEAF, out=classes[y0:y1, x0:x1])
    small = cv2.resize(classes, thumbnail.shape[1::-1], interpolation=cv2.INTER_NEAREST_EXACT)
    colours = thumbnail - thumbnail.mean((0, 1))
    between = sum(
        np.square(colours[small == item].mean(0)).sum() * np.count_nonzero(small == item)
        for item in np.unique(small)
    )
    return float(between / max(np.square(colours).sum(), 1))
