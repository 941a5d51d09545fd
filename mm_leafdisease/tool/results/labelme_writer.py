"""Predictions as LabelMe files, to be corrected and fitted on."""

import json
import zlib
from pathlib import Path
from typing import Any

from mm_leafdisease.tool.results.polygons import Traced, trace_leaves
from mm_leafdisease.tool.structures import FIRST_LESION, LEAF, LeafResult, PhotoResult
from mm_leafdisease.utils.files import write_whole

Shape = dict[str, Any]

_MARK = "modelLabelled"  # LabelMe keeps keys that it does not know


def write_labelme(path: Path, result: PhotoResult, *, image_name: str, model: str) -> None:
    """Write labels for the photo `image_name`, which lies beside `path`."""
    shapes = [
        {**shape, "group_id": number, "description": "model-labelled"}
        for number, traced in enumerate(trace_leaves(result), 1)
        for shape in _shapes(result.leaves[number - 1], traced, result.lesion_classes)
    ]
    document: dict[str, Any] = {
        "version": "5.5.0",
        "flags": {},
        "shapes": shapes,
        "imagePath": image_name,
        "imageData": None,
        "imageHeight": result.size[1],
        "imageWidth": result.size[0],
    }
    mark = {"model": model, "checksum": _checksum(document)}
    write_whole(path, json.dumps({**document, _MARK: mark}))


def was_edited(path: Path) -> bool:
    """Whether `path` exists and is anything but an untouched file of `write_labelme`."""
    if not path.exists():
        return False
    try:
        document = json.loads(path.read_bytes())
        return bool(document.pop(_MARK)["checksum"] != _checksum(document))
    except (ValueError, KeyError, TypeError, AttributeError):
        return True


def _checksum(document: dict[str, Any]) -> int:
    return zlib.crc32(json.dumps(document, sort_keys=True).encode())


def _shapes(leaf: LeafResult, traced: Traced, lesion_classes: tuple[str, ...]) -> list[Shape]:
    x0, y0, x1, y1 = map(float, leaf.box_xyxy)
    shapes = []
    # A model that finds only lesions gives the whole photo as its box, and that is no label.
    if leaf.leaf_area_px is None and leaf.score is not None:
        shapes.append(_shape("leaf", "rectangle", [[x0, y0], [x1, y1]], leaf.disease))
    for class_id, polygon in traced:
        if class_id == LEAF:
            shapes.append(_shape("leaf", "polygon", polygon.tolist(), leaf.disease))
        else:
            label = lesion_classes[class_id - FIRST_LESION]
            shapes.append(_shape(label, "polygon", polygon.tolist()))
    return shapes


def _shape(label: str, kind: str, points: list[list[float]], disease: str | None = None) -> Shape:
    flags = {disease: True} if disease else {}
    return {"label": label, "points": points, "shape_type": kind, "flags": flags}
