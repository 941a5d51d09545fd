"""Predictions as LabelMe files, to be corrected and fitted on."""

import json
from pathlib import Path
from typing import Any

from mm_leafdisease.tool.labels.classes import CHECKED_FLAG
from mm_leafdisease.tool.labels.formats.model_stamp import STAMP, checksum, is_unedited
from mm_leafdisease.tool.results.polygons import Traced, trace_leaves
from mm_leafdisease.tool.structures import (
    FIRST_LESION,
    LEAF,
    Flag,
    LeafResult,
    PhotoResult,
    is_trusted,
)
from mm_leafdisease.utils.files import write_whole

_LEAST_CONFIDENCE = 0.8  # for a disease's name to be written


def write_labelme(path: Path, result: PhotoResult, *, image_name: str, model: str) -> None:
    """Write labels for the photo `image_name`, which lies beside `path`."""
    shapes = [
        {**shape, "group_id": number, "description": "model-labelled"}
        for number, traced in enumerate(trace_leaves(result), 1)
        for shape in _shapes(result.leaves[number - 1], traced, result.lesion_classes)
    ]
    document: dict[str, Any] = {
        "version": "5.5.0",
        "flags": {CHECKED_FLAG: False},
        "shapes": shapes,
        "imagePath": image_name,
        "imageData": None,
        "imageHeight": result.size[1],
        "imageWidth": result.size[0],
    }
    names = {name for shape in shapes for name in (shape["label"], *shape["flags"])} - {"leaf"}
    stamp = {"model": model, "checksum": checksum(document), "names": sorted(names)}
    write_whole(path, json.dumps({**document, STAMP: stamp}))


def was_edited(path: Path) -> bool:
    """Whether `path` exists and is anything but an untouched file of `write_labelme`."""
    if not path.exists():
        return False
    try:
        return not is_unedited(json.loads(path.read_bytes()))
    except ValueError:
        return True


def _shapes(
    leaf: LeafResult, traced: Traced, lesion_classes: tuple[str, ...]
) -> list[dict[str, Any]]:
    """People correct outlines and overlook names, so a name is written only if it is trusted."""
    trusted = is_trusted(leaf.flags)
    unsure = leaf.disease_confidence is not None and leaf.disease_confidence < _LEAST_CONFIDENCE
    disease = (
        leaf.disease if trusted and not unsure and Flag.NAME_CONFLICT not in leaf.flags else None
    )
    x0, y0, x1, y1 = map(float, leaf.box_xyxy)
    shapes = []
    # A model that finds only lesions gives the whole photo as its box, and that is no label.
    if leaf.leaf_area_px is None and leaf.score is not None:
        shapes.append(_shape("leaf", "rectangle", [[x0, y0], [x1, y1]], disease))
    for class_id, polygon in traced:
        if class_id == LEAF:
            shapes.append(_shape("leaf", "polygon", polygon.tolist(), disease))
        else:
            label = lesion_classes[class_id - FIRST_LESION] if trusted else "lesion"
            shapes.append(_shape(label, "polygon", polygon.tolist()))
    return shapes


def _shape(
    label: str, kind: str, points: list[list[float]], disease: str | None = None
) -> dict[str, Any]:
    flags = {disease: True} if disease else {}
    return {"label": label, "points": points, "shape_type": kind, "flags": flags}
