"""Drawing one photo's labels, and lining them up with the photo."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray

from mm_leafdisease.tool.imaging.photo import Photo, open_photo, turned_size
from mm_leafdisease.tool.imaging.runs import Runs
from mm_leafdisease.tool.labels.checks.duplicates import same_picture, thumbnail_of
from mm_leafdisease.tool.labels.checks.problems import Kind, LabelError
from mm_leafdisease.tool.labels.classes import ClassMap
from mm_leafdisease.tool.labels.formats.annotation import Annotation, MaskFile
from mm_leafdisease.tool.labels.raster.drawing import Drawing
from mm_leafdisease.tool.labels.raster.from_masks import draw_masks
from mm_leafdisease.tool.labels.raster.from_shapes import draw_shapes
from mm_leafdisease.tool.labels.raster.mask_pixels import UnknownValue, read_mask
from mm_leafdisease.tool.labels.raster.shapes import Size
from mm_leafdisease.tool.structures import BACKGROUND, IGNORE, LEAF, Pixels

_CLEARLY_BETTER = 0.03  # in the share of the photo's colour variance that the classes explain


@dataclass(kw_only=True, eq=False)
class DrawnPhoto:
    annotation: Annotation
    path: Path  # where the pixels are
    drawing: Drawing
    thumbnail: Pixels
    unknown: list[tuple[UnknownValue, MaskFile]]
    ids_by_mask: list[set[int]]  # the classes that each mask holds, or is said to be of

    @property
    def is_empty(self) -> bool:
        drawn = self.annotation.shapes or self.unknown or self.drawing.masks.runs.values.any()
        return not drawn


def draw_photo(annotation: Annotation, classes: ClassMap, *, healthy_only: bool) -> DrawnPhoto:
    path, photo, thumbnail = _labelled_photo(annotation)
    masks, unknown, ids_by_mask = [], [], []
    for file in annotation.masks:
        pixels = classes.of_mask(file)
        mask, values = read_mask(file, pixels)
        _check_size((mask.shape[1], mask.shape[0]), photo, file.path, annotation.photo)
        masks.append(mask)
        unknown += [(value, file) for value in values]
        ids_by_mask.append({*np.unique(mask.values).tolist(), pixels.foreground or BACKGROUND})
    if masks:
        _check_distinct(annotation, masks, ids_by_mask, classes)
        drawing = draw_masks(masks, healthy_only=healthy_only)
    else:
        size = annotation.size or photo.size
        _check_size(size, photo, annotation.file, annotation.photo)
        drawing = draw_shapes(annotation.shapes, classes, size)
    if path != annotation.photo:
        state = (
            f"{annotation.photo} is another picture" if annotation.photo.is_file() else "no photo"
        )
        drawing.notes.append((Kind.EMBEDDED_PHOTO, state))
    if photo.orientation != 1:
        drawing = _upright(drawing, photo, thumbnail, annotation.upright)
    return DrawnPhoto(
        annotation=annotation,
        path=path,
        drawing=drawing,
        thumbnail=thumbnail,
        unknown=unknown,
        ids_by_mask=ids_by_mask,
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


def _check_size(size: Size, photo: Photo, file: Path, photo_path: Path) -> None:
    if photo.size not in (size, turned_size(size, photo.orientation)):
        sizes = "{}×{}, but {} is {}×{}".format(*size, photo_path, *photo.size)
        raise LabelError(Kind.WRONG_SIZE, file, sizes)


def _check_distinct(
    annotation: Annotation, masks: Sequence[Runs], ids: Sequence[set[int]], classes: ClassMap
) -> None:
    """Two masks of one class may be two versions, or the values of one may be misread."""
    for (i, first), (j, second) in combinations(enumerate(annotation.masks), 2):
        both = f"{first.path} and {second.path}"
        if masks[i].shape != masks[j].shape:
            raise LabelError(Kind.WRONG_SIZE, annotation.file, both)
        is_meant = classes.names_layer(first.layer) and classes.names_layer(second.layer)
        if first.layer == second.layer:
            raise LabelError(Kind.LABELLED_TWICE, annotation.photo, both)
        if (ids[i] & ids[j]) - {BACKGROUND, IGNORE} and not is_meant:
            both += f". If {first.layer} and {second.layer} hold a class each, name them in "
            both += '--classes "leaf=NAME,lesion=NAME".'
            raise LabelError(Kind.LABELLED_TWICE, annotation.photo, both)


def _upright(drawing: Drawing, photo: Photo, thumbnail: Pixels, expected: bool | None) -> Drawing:
    """The size shows a quarter turn. For a half turn or a square, the picture and the tool tell."""
    fits_upright = drawing.size == photo.size
    if fits_upright and turned_size(drawing.size, photo.orientation) != photo.size:
        return drawing
    turned = drawing.turned(photo.orientation)
    if fits_upright:
        as_is, if_turned = (mean_colours(option, thumbnail)[1] for option in (drawing, turned))
        is_clear = abs(if_turned - as_is) >= _CLEARLY_BETTER
        if expected is not None:  # it takes more to overrule the tool
            is_clear &= max(as_is, if_turned) > 2 * min(as_is, if_turned)
        elif not is_clear:
            drawing.notes.append((Kind.UNSURE_FRAME, ""))
        if as_is > if_turned if is_clear else expected is not False:
            return drawing
    turned.notes.append((Kind.STORED_FRAME, ""))
    return turned


def mean_colours(drawing: Drawing, thumbnail: Pixels) -> tuple[dict[int, NDArray], float]:
    """Each class's colour in the photo, and the share of its variance that lies between them."""
    classes = drawing.masks.classes.unpack()
    if not drawing.outlined:
        for x0, y0, x1, y1 in drawing.boxes:
            np.maximum(classes[y0:y1, x0:x1], LEAF, out=classes[y0:y1, x0:x1])
    small = cv2.resize(classes, thumbnail.shape[1::-1], interpolation=cv2.INTER_NEAREST_EXACT)
    colours = thumbnail - thumbnail.mean((0, 1))
    means = {item: colours[small == item].mean(0) for item in np.unique(small).tolist()}
    between = sum(np.square(mean).sum() * np.sum(small == item) for item, mean in means.items())
    return means, float(between / max(np.square(colours).sum(), 1))
