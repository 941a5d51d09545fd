"""YOLO text files with boxes or polygons."""

from pathlib import Path

import numpy as np
import yaml

from mm_leafdisease.tool.imaging.find import absolute
from mm_leafdisease.tool.labels.checks.problems import Kind, LabelError
from mm_leafdisease.tool.labels.formats.annotation import Annotation, Format, Shape, ShapeType
from mm_leafdisease.tool.labels.formats.pairing import LabelFolder
from mm_leafdisease.tool.labels.raster.shapes import polygons, rectangle
from mm_leafdisease.tool.tables.reader import read_text

_NAME_LISTS = ("classes.txt", "obj.names", "classes.names")
_LEVELS_TO_NAMES = 3  # labels/train/1.txt finds data.yaml beside labels/


class YoloReader:
    def __init__(self, folder: LabelFolder) -> None:
        self._folder = folder
        self._names: dict[Path, dict[int, str]] = {}

    def read(self, file: Path) -> Annotation | None:
        """None for a text file that is not a photo's labels, such as a README."""
        if file.name in _NAME_LISTS:
            return None
        photo = self._folder.photo_for(file)
        if photo is None:
            if "labels" in absolute(file).parts[-3:-1] and file.read_bytes()[:1].isdigit():
                raise LabelError(Kind.NO_PHOTO, file)
            return None
        if file.parent not in self._names:
            self._names[file.parent] = _class_names(file)
        shapes = []
        for line, text in enumerate(read_text(file).splitlines(), 1):
            try:
                shapes += [_shape(text.split(), self._names[file.parent])] if text.strip() else []
            except ValueError as error:
                raise ValueError(f"line {line}: {error}") from None
        return Annotation(format=Format.YOLO, file=file, photo=photo, shapes=tuple(shapes))


def _shape(fields: list[str], names: dict[int, str]) -> Shape:
    number, values = float(fields[0]), np.array(fields[1:], float)
    if not number.is_integer() or (names and number not in names):
        raise ValueError(f"class {fields[0]} is not one of the class names")
    label = names.get(int(number), str(int(number)))
    if len(values) < 4 or not (np.abs(values - 0.5) <= 1).all():
        raise ValueError("a class and then coordinates from 0 to 1 are needed")
    values = values[: len(values) // 2 * 2]  # saved predictions end with a confidence
    if len(values) > 4:
        return Shape(label=label, form=ShapeType.AREA, draw=polygons([values], relative=True))
    corners = [values[:2] - values[2:] / 2, values[:2] + values[2:] / 2]
    return Shape(label=label, form=ShapeType.BOX, draw=rectangle(corners, relative=True))


def _class_names(file: Path) -> dict[int, str]:
    """From the nearest data.yaml or classes.txt. With neither, a class's label is its number."""
    for folder in absolute(file).parents[:_LEVELS_TO_NAMES]:
        for path in sorted(folder.glob("[!.]*.y*ml")):
            try:
                settings = yaml.safe_load(read_text(path))
            except yaml.YAMLError as error:
                raise ValueError(f"{path} is not valid YAML") from error
            names = settings.get("names") if isinstance(settings, dict) else None
            if isinstance(names, list | dict):
                pairs = names.items() if isinstance(names, dict) else enumerate(names)
                return {
                    int(key): name if isinstance(name, str) else str(key) for key, name in pairs
                }
        for name in _NAME_LISTS:
            if (folder / name).is_file():
                return dict(enumerate(read_text(folder / name).strip().splitlines()))
    return {}
