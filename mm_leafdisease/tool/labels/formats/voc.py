"""Pascal VOC XML boxes."""

from pathlib import Path
from xml.etree import ElementTree

from pydantic import BaseModel

from mm_leafdisease.tool.labels.checks.problems import Kind, LabelError
from mm_leafdisease.tool.labels.formats.annotation import (
    Annotation,
    Coordinate,
    Format,
    Shape,
    ShapeType,
)
from mm_leafdisease.tool.labels.formats.pairing import LabelFolder
from mm_leafdisease.tool.labels.raster.shapes import rectangle


class _Object(BaseModel):
    name: str
    xmin: Coordinate
    ymin: Coordinate
    xmax: Coordinate
    ymax: Coordinate


def read_voc(file: Path, folder: LabelFolder) -> Annotation:
    root = ElementTree.parse(file).getroot()
    if root.tag != "annotation":
        raise LabelError(Kind.NOT_LABELS, file)
    stated = root.findtext("filename", "").strip()
    photo = folder.photo_for(file, stated=stated)
    if photo is None:
        raise LabelError(Kind.NO_PHOTO, file, f"it names {stated}" if stated else "")
    shapes = []
    for element in root.findall("object"):
        fields = {field.tag: field.text for field in element.findall("bndbox/*")}
        box = _Object.model_validate({**fields, "name": element.findtext("name")})
        corners = [box.xmin, box.ymin, box.xmax, box.ymax]
        shapes.append(Shape(label=box.name, form=ShapeType.BOX, draw=rectangle(corners)))
    width, height = (int(float(root.findtext(f"size/{side}") or 0)) for side in ("width", "height"))
    size = (width, height) if width and height else None
    return Annotation(format=Format.VOC, file=file, photo=photo, size=size, shapes=tuple(shapes))
