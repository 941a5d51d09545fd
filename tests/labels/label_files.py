"""Drawn photos and labels. The standard leaf has 4,000 pixels, and 400 of them are lesion."""

import json
import zlib

import cv2
import numpy as np
from PIL import Image

from mm_leafdisease.tool.labels.read import inspect_labels
from mm_leafdisease.tool.labels.truth import PackedMasks

WIDTH, HEIGHT = 160, 120
LEAF_BOX, LESION_BOX = (10, 10, 90, 60), (20, 20, 40, 40)
PALETTE = np.array([(0, 0, 0), (0, 176, 0), (255, 0, 0)], np.uint8)
COLOURS = "leaf=#00b000,lesion=#ff0000"
# From the upright picture to the pixels that a camera stores with each EXIF orientation.
TO_STORED = {
    1: lambda a: a,
    2: np.fliplr,
    3: lambda a: np.rot90(a, 2),
    4: np.flipud,
    5: lambda a: a.swapaxes(0, 1),
    6: np.rot90,
    7: lambda a: np.rot90(a, 2).swapaxes(0, 1),
    8: lambda a: np.rot90(a, -1),
}


def standard_ids(size=(WIDTH, HEIGHT)):
    ids = np.zeros(size[::-1], np.uint8)
    for value, (x0, y0, x1, y1) in enumerate((LEAF_BOX, LESION_BOX), 1):
        ids[y0:y1, x0:x1] = value
    return ids


def picture(seed=0, size=(WIDTH, HEIGHT)):
    """RGB of the standard leaf, with a texture of its own."""
    base = np.array([(200, 200, 200), (50, 140, 50), (140, 80, 40)])[standard_ids(size)]
    texture = cv2.resize(np.random.default_rng(seed).normal(0, 22, (18, 24)), size)
    return (base + texture[..., None]).clip(0, 255).astype(np.uint8)


def save(path, pixels, orientation=1, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    image = pixels if isinstance(pixels, Image.Image) else Image.fromarray(pixels)
    if orientation != 1:
        exif = Image.Exif()
        exif[274] = orientation
        options["exif"] = exif
    image.save(path, **options)
    return path


def save_photo(path):
    return save(path, picture(zlib.crc32(f"{path.parent.name}/{path.name}".encode())))


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(content if isinstance(content, str) else json.dumps(content), encoding="utf-8")
    return path


def corners(box):
    x0, y0, x1, y1 = box
    return [[x0, y0], [x1, y0], [x1, y1], [x0, y1]]


def shape(label, box=None, **fields):
    return {"label": label, "points": box and corners(box), "shape_type": "polygon", **fields}


LEAF, LESION = shape("leaf", LEAF_BOX), shape("lesion", LESION_BOX)


def labelme(path, shapes=(LEAF, LESION), photo=True, **fields):
    """Write `path` as a photo, unless `photo` is false, and its LabelMe file beside it."""
    if photo:
        save_photo(path)
    document = {
        "shapes": list(shapes),
        "imagePath": path.name,
        "imageData": None,
        "imageWidth": WIDTH,
        "imageHeight": HEIGHT,
    }
    return write(path.with_suffix(".json"), document | fields)


def masked(folder, stem="a", mask=None, suffix=".png", **options):
    save_photo(folder / "images" / f"{stem}.jpg")
    mask = PALETTE[standard_ids()] if mask is None else mask
    return save(folder / "masks" / f"{stem}{suffix}", mask, **options)


def survey(path, classes=None, **options):
    return inspect_labels(path if isinstance(path, list) else [path], classes, **options)


def only_photo(path, classes=None):
    found = survey(path, classes)
    assert not [problem for problem in found.problems if problem.kind.level != "Note"]
    (photo,) = found.labels.photos
    return photo


def by_name(found):
    return {photo.name: photo for photo in found.labels.photos}


def problems(found):
    return sorted((problem.kind.name, problem.path.name) for problem in found.problems)


def severities(photo):
    assert photo.has_outlines and photo.has_lesions
    return PackedMasks.of(photo).severities_pct.tolist()


def assert_standard(photo):
    masks = photo.masks()
    np.testing.assert_array_equal(masks.classes, standard_ids(photo.size))
    np.testing.assert_array_equal(masks.instances, standard_ids(photo.size) > 0)
    assert (masks.classes.dtype, masks.instances.dtype) == (np.uint8, np.uint16)
    assert [leaf.box_xyxy for leaf in photo.leaves] == [LEAF_BOX]
    assert severities(photo) == [10]
