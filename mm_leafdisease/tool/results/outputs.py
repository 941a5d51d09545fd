"""The files that are saved for each photo: its mask, its overlay and its editable labels."""

import posixpath
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path

import cv2
from PIL import Image
from PIL.PngImagePlugin import PngInfo

from mm_leafdisease.errors import InputError
from mm_leafdisease.tool.imaging.overlay import draw_overlay, lesion_colour
from mm_leafdisease.tool.imaging.photo import Photo
from mm_leafdisease.tool.imaging.preview import encode_jpeg, view_of
from mm_leafdisease.tool.labels.formats.model_stamp import STAMP, mask_checksum
from mm_leafdisease.tool.results.labelme_writer import was_edited, write_labelme
from mm_leafdisease.tool.structures import PhotoResult
from mm_leafdisease.utils.files import replacing, write_whole
from mm_leafdisease.utils.progress import console

_BACKGROUND_AND_LEAF_RGB = (0, 0, 0, 0, 110, 80)


class PhotoOutputs:
    """The files that `save` asks for, for the photo called `name`."""

    def __init__(self, out: Path, name: str, save: Sequence[str]) -> None:
        if Path(name).anchor or ".." in Path(name).parts:
            raise InputError(f"{name}: this name leads outside {out}. Choose a new --out.")
        self._is_jpeg = name.lower().endswith((".jpg", ".jpeg"))
        self._mask = out / "masks" / f"{name}.png" if "masks" in save else None
        self._overlay = out / "overlays" / f"{name}.jpg" if "overlays" in save else None
        self._labels = out / "labelme" / f"{name}.json" if "labelme" in save else None

    def exist(self) -> bool:
        return all(path.exists() for path in (self._mask, self._overlay, self._labels) if path)

    def write(self, source: Path, photo: Photo, result: PhotoResult, model: str) -> None:
        if self._mask:
            _write_mask(self._mask, result)
        if self._overlay:
            view = view_of(photo, [leaf.box_xyxy for leaf in result.leaves])
            write_whole(self._overlay, encode_jpeg(draw_overlay(view, result)))
        if self._labels and not was_edited(self._labels):
            # LabelMe wants the photo beside its labels, and in a format that it can show.
            copy = self._copy_beside(self._labels)
            if self._is_jpeg:
                write_whole(copy, source.read_bytes())
            else:
                write_whole(copy, cv2.imencode(".png", photo.pixels())[1].tobytes())
            write_labelme(self._labels, result, image_name=copy.name, model=model)

    def remove(self) -> None:
        """Delete them, but never labels that someone has corrected."""
        paths = [self._mask, self._overlay]
        if self._labels and was_edited(self._labels):
            console.print(f"{self._labels} has been edited, so it is kept as it is.")
        elif self._labels:
            paths += [self._labels, self._copy_beside(self._labels)]
        for path in paths:
            if path:
                path.unlink(missing_ok=True)

    def _copy_beside(self, labels: Path) -> Path:
        return labels.with_suffix(".jpg" if self._is_jpeg else ".png")


def output_names(photos: Iterable[str]) -> dict[str, str]:
    """What each photo's files are named after: the photo, numbered if need be.

    Windows and macOS would keep one file for two names that differ only in case or accent encoding.
    """
    names, seen = {}, Counter[str]()
    for photo in sorted(photos):
        key = unicodedata.normalize("NFC", photo).casefold()
        seen[key] += 1
        stem, suffix = posixpath.splitext(photo)
        names[photo] = photo if seen[key] == 1 else f"{stem}~{seen[key]}{suffix}"
    return names


def _write_mask(path: Path, result: PhotoResult) -> None:
    mask = Image.fromarray(result.class_mask())
    lesions = [value for index in range(254) for value in lesion_colour(index)]
    mask.putpalette([*_BACKGROUND_AND_LEAF_RGB, *lesions])
    stamp = PngInfo()
    stamp.add_text(STAMP, mask_checksum(mask))
    with replacing(path) as scratch:
        mask.save(scratch, "PNG", compress_level=1, pnginfo=stamp)
