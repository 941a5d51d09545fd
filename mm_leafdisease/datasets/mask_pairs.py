"""Pairing and checking a view's files. MMSeg skips or misreads faulty ones without a word."""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from mm_leafdisease.errors import InputError
from mm_leafdisease.tool.imaging.find import find_photos
from mm_leafdisease.tool.imaging.photo import open_photo, opened_image
from mm_leafdisease.tool.structures import IGNORE

CURE = "Run `leafdisease prepare` on the labels again."


def pair_by_stem(image_folder: Path, mask_folder: Path) -> list[tuple[Path, Path]]:
    """(image, mask) in the order of their stems."""
    images, masks = _by_stem(image_folder), _by_stem(mask_folder)
    if orphans := sorted(images.keys() ^ masks.keys()):
        lacks = "mask" if orphans[0] in images else "image"
        raise InputError(f"{(images | masks)[orphans[0]]}: has no {lacks} of that name. {CURE}")
    return [(images[stem], masks[stem]) for stem in sorted(images)]


def class_pixels(image: Path, mask: Path, num_classes: int) -> NDArray[np.int64]:
    """The mask's pixels by class, once the pair is known to load and line up."""
    photo = open_photo(image)
    photo.pixels(0)
    if photo.orientation != 1:
        raise InputError(f"{image}: its EXIF tag would turn it away from its mask. {CURE}")
    with opened_image(mask) as stored:
        if stored.format != "PNG" or stored.mode not in ("L", "P"):
            raise InputError(
                f"{mask}: is {stored.format} in mode {stored.mode}, not an 8-bit PNG of class ids. "
                f"{CURE}"
            )
        if stored.size != photo.size:
            raise InputError(f"{mask}: is {stored.size} pixels, its image {photo.size}. {CURE}")
        counts = np.array(stored.histogram())
    if stray := [value for value in range(num_classes, IGNORE) if counts[value]]:
        raise InputError(
            f"{mask}: pixel value {stray[0]} is not a class id (0 to {num_classes - 1}). {CURE}"
        )
    return counts[:num_classes]


def _by_stem(folder: Path) -> dict[str, Path]:
    files: dict[str, Path] = {}
    for _, path in find_photos([folder]) if folder.is_dir() else ():
        if files.setdefault(path.stem, path) != path:
            raise InputError(f"{path}: has the same name as {files[path.stem]}. Remove one.")
    return files
