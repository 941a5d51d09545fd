"""The stamp on label files that a model wrote, which shows whether anyone has changed them."""

import json
import zlib
from collections.abc import Mapping
from pathlib import Path, PureWindowsPath
from typing import Any

import numpy as np
from PIL import Image

from mm_leafdisease.errors import InputError
from mm_leafdisease.tool.imaging.photo import opened_image

STAMP = "modelLabelled"  # LabelMe keeps keys that it does not know


def checksum(document: Mapping[str, Any], *, mend_seams: bool = False) -> int:
    """Of what the labels say, whatever an editor adds or respells when it saves them unchanged.

    Files of all releases carry it, so its value must never change.
    """
    content = {
        "version": "5.5.0",
        "flags": _ticked(document),
        "shapes": [_shape(shape, mend_seams) for shape in document["shapes"]],
        "imagePath": PureWindowsPath(document["imagePath"]).name,
        "imageData": None,
        "imageHeight": document["imageHeight"],
        "imageWidth": document["imageWidth"],
    }
    return zlib.crc32(json.dumps(content, sort_keys=True).encode())


def is_unedited(document: Mapping[str, Any]) -> bool:
    try:
        return any(
            document[STAMP]["checksum"] == checksum(document, mend_seams=mend)
            for mend in (False, True)
        )
    except (AttributeError, KeyError, TypeError, ValueError):
        return False


def mask_checksum(mask: Image.Image) -> str:
    return str(zlib.crc32(mask.tobytes()))


def is_unedited_mask(path: Path) -> bool:
    try:
        with opened_image(path) as mask:
            return STAMP in mask.info and mask.info[STAMP] == mask_checksum(mask)
    except InputError:
        return False


def _shape(shape: Mapping[str, Any], mend_seams: bool) -> dict[str, Any]:
    points = np.array(shape["points"], float).round(1)
    if shape["shape_type"] == "rectangle":  # X-AnyLabeling saves all four corners
        points = np.array([points.min(0), points.max(0)])
    return {
        "points": _with_seam(points.tolist()) if mend_seams else points.tolist(),
        "flags": _ticked(shape),
        **{key: shape.get(key) for key in ("label", "shape_type", "group_id", "description")},
    }


def _with_seam(points: list[list[float]]) -> list[list[float]]:
    """LabelMe drops repeats of a polygon's first point, where the seam to a hole may end."""
    if len(points) > 4 and points.count(points[0]) == 1 and points.count(points[1]) == 2:
        back = points.index(points[1], 2)
        if points[2] != points[back - 1]:  # or else the seam starts at the second point
            return [*points[: back + 1], points[0], *points[back + 1 :]]
    return points


def _ticked(item: Mapping[str, Any]) -> dict[str, bool]:
    return {name: True for name, ticked in (item.get("flags") or {}).items() if ticked}
