"""COCO JSON with boxes, polygons or run-length masks."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from functools import partial
from pathlib import Path
from typing import Any

from pycocotools import mask as coco_mask
from pydantic import BaseModel, NonNegativeInt

from mm_leafdisease.tool.labels.checks.problems import Kind, LabelError, Problem
from mm_leafdisease.tool.labels.formats.annotation import (
    Annotation,
    Coordinate,
    Format,
    Shape,
    ShapeType,
)
from mm_leafdisease.tool.labels.formats.pairing import LabelFolder
from mm_leafdisease.tool.labels.raster.shapes import (
    BoxMask,
    Size,
    from_rle,
    nothing,
    polygons,
    rectangle,
)


class _Record(BaseModel, coerce_numbers_to_str=True):
    """Tools write ids as numbers or as text."""


class _Image(_Record):
    id: str
    file_name: str
    width: int | None = None
    height: int | None = None


class _Category(_Record):
    id: str
    name: str


class _Rle(_Record):
    size: tuple[int, int]  # height, width
    counts: list[NonNegativeInt] | str


class _Object(_Record):
    # `iscrowd` is not read: CVAT sets it on every mask drawn with the brush.
    image_id: str
    category_id: str
    bbox: list[Coordinate] | None = None
    segmentation: list[list[Coordinate]] | _Rle | None = None


class _File(_Record):
    images: list[_Image]
    annotations: list[_Object]
    categories: list[_Category]


def read_coco(
    file: Path, document: Mapping[str, Any], folder: LabelFolder
) -> Iterator[Annotation | Problem]:
    content = _File.model_validate(document)
    labels = {category.id: category.name for category in content.categories}
    image_ids = {image.id for image in content.images}
    if len(image_ids) < len(content.images):
        raise ValueError("two images have the same id")
    shapes = defaultdict(list)
    for item in content.annotations:
        if item.category_id not in labels:
            raise ValueError(f"category {item.category_id} is used but not listed")
        shapes[item.image_id].append(_shape(item, labels[item.category_id]))
    for image_id in sorted(shapes.keys() - image_ids):
        yield Problem(Kind.NO_PHOTO, file, f"image id {image_id} is used but not listed")
    for image in content.images:
        try:
            photo = folder.photo_for(file, stated=image.file_name, own_name=False)
            if photo is None:
                raise LabelError(Kind.NO_PHOTO, file, f"it names {image.file_name}")
        except LabelError as error:
            yield error.problem
            continue
        size = (image.width, image.height) if image.width and image.height else None
        yield Annotation(
            format=Format.COCO, file=file, photo=photo, size=size, shapes=tuple(shapes[image.id])
        )


def _shape(item: _Object, label: str) -> Shape:
    if isinstance(item.segmentation, _Rle):
        return Shape(label=label, form=ShapeType.AREA, draw=partial(_decode, item.segmentation))
    if item.segmentation and any(item.segmentation):
        return Shape(label=label, form=ShapeType.AREA, draw=polygons(item.segmentation))
    if item.bbox:
        x, y, width, height = item.bbox
        return Shape(label=label, form=ShapeType.BOX, draw=rectangle([x, y, x + width, y + height]))
    return Shape(label=label, form=ShapeType.MARK, draw=nothing)


def _decode(encoded: _Rle, size: Size) -> BoxMask:
    width, height = size
    if encoded.size != (height, width):
        raise ValueError(
            f"a mask is {encoded.size[1]}×{encoded.size[0]} on a photo of {width}×{height}"
        )
    rle = {"size": [height, width], "counts": encoded.counts}
    if isinstance(encoded.counts, list):
        if sum(encoded.counts) != width * height:
            raise ValueError("a mask's runs do not add up to its size")
        rle = coco_mask.frPyObjects(rle, height, width)
    mask = BoxMask(0, 0, from_rle(rle)).trimmed(size)
    if mask.area != coco_mask.area(rle):  # runs that stop short leave the rest undefined
        raise ValueError("a mask's runs do not add up to its size")
    return mask
