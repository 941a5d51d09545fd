"""Telling masks from photos by their names and folders, and pairing them."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator
from pathlib import Path, PureWindowsPath

from mm_leafdisease.tool.imaging.find import absolute
from mm_leafdisease.tool.labels.checks.problems import Kind, LabelError, Problem
from mm_leafdisease.tool.labels.formats.annotation import Annotation, Format
from mm_leafdisease.tool.labels.formats.pairing import (
    MASK_WORDS,
    LabelFolder,
    PhotoIndex,
    names_photos,
    words,
)

_MASK_WORD = "|".join(sorted(MASK_WORDS))
_AFFIX = re.compile(rf"^(?:{_MASK_WORD})[-_. ]|[-_. ](?:{_MASK_WORD})$", re.IGNORECASE)
_ENDING = re.compile(r"[-_. ][^\W\d_]+$")


def find_masks(
    folder: LabelFolder, known_photos: Collection[Path]
) -> Iterator[Annotation | Problem]:
    """`known_photos` have labels of another format, so they and their neighbours are no masks."""
    stems = {(image.parent, image.stem) for image in folder.images}
    beside_photo = {
        image
        for image in folder.images
        if _AFFIX.search(image.stem) and (image.parent, _AFFIX.sub("", image.stem)) in stems
    }
    photo_folders = {image.parent for image in (*known_photos, *beside_photo)}

    def is_mask(image: Path) -> bool:
        if image in beside_photo:
            return True
        if image.parent not in photo_folders and _in_mask_folder(image, folder.root):
            return True
        # GT_12.jpg may be the photo of a genotype.
        return bool(_AFFIX.search(image.stem)) and not (
            _is_jpeg(image) or names_photos(image.parent)
        )

    masks = [image for image in folder.images if image not in known_photos and is_mask(image)]
    could_be_masks = not known_photos and not any(map(_is_jpeg, folder.images))
    if not masks and could_be_masks and _holds_masks(absolute(folder.root)):
        masks = folder.images
    if not masks:
        return
    others = sorted({*folder.images} - {*masks})
    photos = PhotoIndex(others) if others else folder.photos_around
    endings = defaultdict(set)
    for mask in masks:
        endings[mask.parent].add(mask.stem[len(_ENDING.sub("", mask.stem)) :])
    for mask in masks if folder.whole else sorted({*masks} & {*folder.files}):
        names = [mask.stem, _AFFIX.sub("", mask.stem)]
        if len(endings[mask.parent]) == 1:  # whatever all the masks of a folder end with
            names.append(_ENDING.sub("", mask.stem))
        try:
            found = (photos.closest(name, mask, PureWindowsPath()) for name in names)
            photo = next(filter(None, found), None)
        except LabelError as error:
            yield error.problem
            continue
        if photo is None:
            yield Problem(Kind.NO_PHOTO, mask)
        else:
            yield Annotation(format=Format.MASKS, file=mask, photo=photo)


def _is_jpeg(image: Path) -> bool:
    return image.suffix.lower() in (".jpg", ".jpeg")


def _in_mask_folder(image: Path, root: Path) -> bool:
    """By the nearest folder under `root` whose name says what it holds."""
    for parent in image.relative_to(root).parents:
        if _holds_masks(parent):
            return True
        if names_photos(parent):
            return False
    return False


def _holds_masks(folder: Path) -> bool:
    return not MASK_WORDS.isdisjoint(words(folder.name))
