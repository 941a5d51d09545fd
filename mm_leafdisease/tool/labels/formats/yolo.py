"""YOLO text files with boxes, oriented boxes, keypoints or polygons."""

from functools import cache, partial
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from mm_leafdisease.tool.imaging.find import absolute
from mm_leafdisease.tool.labels.checks.problems import Kind, LabelError
from mm_leafdisease.tool.labels.formats.annotation import Annotation, Format, Shape, ShapeType
from mm_leafdisease.tool.labels.formats.class_lists import (
    YOLO_LISTS,
    ClassList,
    has_keypoints,
    nearest_list,
)
from mm_leafdisease.tool.labels.formats.pairing import LabelFolder
from mm_leafdisease.tool.labels.raster.shapes import polygons, rectangle
from mm_leafdisease.tool.tables.reader import read_text


class YoloReader:
    def __init__(self, folder: LabelFolder) -> None:
        self._folder = folder
        self._names = cache(partial(nearest_list, root=folder.root, readers=YOLO_LISTS))
        self._has_keypoints = cache(partial(has_keypoints, root=folder.root))

    def read(self, file: Path) -> Annotation | None:
        """None for a text file that is not a photo's labels, such as a README."""
        photo = self._folder.photo_for(file)
        if photo is None:
            if "labels" in absolute(file).parts[-3:-1] and file.read_bytes()[:1].isdigit():
                raise LabelError(Kind.NO_PHOTO, file)
            return None
        names, keypoints = self._names(file.parent), self._has_keypoints(file.parent)
        rows = []
        for line, text in enumerate(read_text(file).splitlines(), 1):
            try:
                rows += [_row(text.split(), names, keypoints)] if text.strip() else []
            except ValueError as error:
                raise ValueError(f"line {line}: {error}") from None
        # Oriented boxes look like polygons, but no one outlines with four corners throughout.
        only_boxes = all(len(np.unique(points, axis=0)) in (2, 4) for _, points in rows)
        shapes = tuple(
            Shape(label=label, form=ShapeType.BOX, draw=rectangle(points, relative=True))
            if only_boxes or len(points) == 2
            else Shape(label=label, form=ShapeType.AREA, draw=polygons([points], relative=True))
            for label, points in rows
        )
        return Annotation(format=Format.YOLO, file=file, photo=photo, shapes=shapes, upright=True)


def _row(fields: list[str], names: ClassList, keypoints: bool) -> tuple[str, NDArray]:
    """The label, and the corners of its polygon or two of its box."""
    number, values = f"{float(fields[0]):g}", np.array(fields[1:], float)
    if not number.isdecimal() or (names and number not in names):
        raise ValueError(f"class {fields[0]} is not one of the class names")
    # After a box come keypoints, each with a visibility of 0, 1 or 2, or a score and a track id.
    has_visibility = len(values) % 3 == 1 and np.isin(values[6::3], (0, 1, 2)).all()
    if keypoints or has_visibility or (len(values) == 6 and fields[-1].isdecimal() and values[5]):
        values = values[:4]
    if len(values) < 4 or not (np.abs(values - 0.5) <= 1).all():
        raise ValueError("a class and then coordinates from 0 to 1 are needed")
    points = values[: len(values) // 2 * 2].reshape(-1, 2)  # saved predictions end with a score
    if len(points) == 2:
        points = points[0] + np.outer((-0.5, 0.5), points[1])
    return names.get(number, number), points
