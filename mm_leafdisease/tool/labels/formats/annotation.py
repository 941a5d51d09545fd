"""What the readers of all formats return: shapes, and the photo that they are drawn on."""

from collections.abc import Callable, Hashable, Mapping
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


@dataclass(frozen=True, eq=False)
class MaskFile:
    path: Path
    layer: str  # the folder or ending that tells it from a photo's other masks
    layered: bool  # some photo of its set has several masks
    class_list: Mapping[str, str]  # labels by value or colour, as its tool listed them


@dataclass(frozen=True, kw_only=True, eq=False)
class Annotation:
    """The labels of one photo, before they are drawn."""

    format: Format
    file: Path
    photo: Path  # exists, unless it is `embedded`
    size: Size | None = None  # of the photo, as the labels state it
    shapes: tuple[Shape, ...] = ()
    masks: tuple[MaskFile, ...] = ()
    flags: tuple[str, ...] = ()
    embedded: bool = False  # `file` holds a copy of the photo
    upright: bool | None = None  # whether its tool applies EXIF orientation, if we know
    by_model: bool = False
    unedited: bool = False  # still as the model wrote it
    model_names: tuple[str, ...] = ()  # that model's lesion classes and diseases

    @property
    def is_exported(self) -> bool:
        """Whether a tool would have written it even for a photo that no one had opened."""
        saved_singly = self.format in (Format.LABELME, Format.MASKS)
        return not saved_singly or any(mask.class_list for mask in self.masks)
