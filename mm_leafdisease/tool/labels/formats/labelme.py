"""LabelMe and X-AnyLabeling JSON, from all releases."""

import base64
import io
from collections.abc import Mapping
from functools import partial
from pathlib import Path, PureWindowsPath
from typing import Any

import numpy as np
from PIL import Image
from pydantic import BaseModel

from mm_leafdisease.tool.imaging.photo import MAX_PIXELS
from mm_leafdisease.tool.labels.checks.problems import Kind, LabelError
from mm_leafdisease.tool.labels.formats.annotation import (
    Annotation,
    Coordinate,
    Format,
    Shape,
    ShapeType,
)
from mm_leafdisease.tool.labels.formats.model_stamp import is_unedited
from mm_leafdisease.tool.labels.formats.pairing import LabelFolder
from mm_leafdisease.tool.labels.raster.shapes import BoxMask, Size, nothing, polygons, rectangle

_CIRCLE_ANGLES = np.linspace(0, 2 * np.pi, 180, endpoint=False)


class _Shape(BaseModel, coerce_numbers_to_str=True, str_strip_whitespace=True):
    label: str
    points: list[tuple[Coordinate, Coordinate]]
    shape_type: str | None = None
    group_id: str | None = None
    flags: dict[str, Any] | None = None
    mask: str | None = None
    difficult: Any = None  # X-AnyLabeling alone writes it


class _Stamp(BaseModel):
    names: tuple[str, ...] = ()


class _File(BaseModel):
    shapes: list[_Shape]
    flags: dict[str, Any] | None = None
    imagePath: str | None = None
    imageData: str | None = None
    imageWidth: int | None = None
    imageHeight: int | None = None
    modelLabelled: _Stamp | None = None


def read_labelme(file: Path, document: Mapping[str, Any], folder: LabelFolder) -> Annotation:
    content = _File.model_validate(document)
    stated = content.imagePath or ""
    photo = folder.photo_for(file, stated=stated)
    if photo is None and not content.imageData:
        raise LabelError(Kind.NO_PHOTO, file, f"it names {stated}" if stated else "")
    width, height = content.imageWidth, content.imageHeight
    shapes, unedited = tuple(map(_shape, content.shapes)), is_unedited(document)
    names = content.modelLabelled.names if content.modelLabelled else ()
    if unedited:
        names += tuple(name for shape in shapes for name in (shape.label, *shape.flags))
    by_x_anylabeling = any("difficult" in shape.model_fields_set for shape in content.shapes)
    return Annotation(
        format=Format.LABELME,
        file=file,
        photo=photo or file.with_name(file.stem + PureWindowsPath(stated).suffix),
        size=(width, height) if width and height and width > 0 else None,
        shapes=shapes,
        flags=_ticked(content.flags),
        embedded=bool(content.imageData),
        upright=bool(content.modelLabelled) or not by_x_anylabeling,
        by_model=bool(content.modelLabelled),
        unedited=unedited,
        model_names=names,
    )


def _shape(shape: _Shape) -> Shape:
    points = np.array(shape.points).reshape(-1, 2)
    match shape.shape_type or "polygon", len(points):
        case "polygon" | "quadrilateral", count if count >= 3:
            form, draw = ShapeType.AREA, polygons([points])
        case "rectangle", 2 | 4:
            form, draw = ShapeType.RECTANGLE, rectangle(points)
        case "rotation" | "oriented_rectangle", 4:
            form, draw = ShapeType.RECTANGLE, polygons([points])
        case "circle", 2:
            rim = np.column_stack([np.cos(_CIRCLE_ANGLES), np.sin(_CIRCLE_ANGLES)])
            radius = np.linalg.norm(points[1] - points[0])
            form, draw = ShapeType.AREA, polygons([points[0] + radius * rim])
        case "mask", 2 if shape.mask:
            x0, y0 = points.min(0).astype(int).tolist()
            form, draw = ShapeType.AREA, partial(_bitmap, base64.b64decode(shape.mask), x0, y0)
        case _:
            form, draw = ShapeType.MARK, nothing
    return Shape(
        label=shape.label, form=form, draw=draw, group=shape.group_id, flags=_ticked(shape.flags)
    )


def _bitmap(png: bytes, x0: int, y0: int, size: Size) -> BoxMask:
    with Image.open(io.BytesIO(png), formats=["PNG"]) as image:
        if image.width * image.height > MAX_PIXELS:
            raise Image.DecompressionBombError("a shape's bitmap is larger than any photo")
        return BoxMask(x0, y0, np.asarray(image.convert("L")) > 0).trimmed(size)


def _ticked(flags: Mapping[str, Any] | None) -> tuple[str, ...]:
    return tuple(name for name, ticked in (flags or {}).items() if ticked is True)
