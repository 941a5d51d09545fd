"""What the readers of all formats return: shapes, and the photo that they are drawn on."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass
from enum import Enum, StrEnum, auto
from pathlib import Path
from typing import Annotated

from pydantic import Field

from mm_leafdisease.tool.labels.raster.shapes import BoxMask, Size

# The bound also keeps out NaN, and edges so long that tracing them would fill the memory.
Coordinate = Annotated[float, Field(ge=-200_000, le=200_000)]


class Format(StrEnum):
    """In order of preference, for a photo that is labelled in two."""

    LABELME = "LabelMe"
    COCO = "COCO"
    MASKS = "masks"
    YOLO = "YOLO"
    VOC = "Pascal VOC"


class ShapeType(Enum):
    AREA = auto()
    RECTANGLE = auto()  # drawn in a tool that also has polygons: a leaf's box, or else an area
    BOX = auto()
    MARK = auto()  # a point or a line


@dataclass(frozen=True, kw_only=True, eq=False)
class Shape:
    label: str
    form: ShapeType
    draw: Callable[[Size], BoxMask]  # in a photo of that size
    group: Hashable | None = None  # leaf shapes of one group are one leaf
    flags: tuple[str, ...] = ()


@dataclass(frozen=True, kw_only=True, eq=False)
class Annotation:
    """The labels of one photo, before they are drawn."""

    format: Format
    file: Path
    photo: Path  # exists, unless it is `embedded`
    size: Size | None = None  # of the photo, as the labels state it
    shapes: tuple[Shape, ...] = ()
    flags: tuple[str, ...] = ()
    embedded: bool = False  # `file` holds a copy of the photo
