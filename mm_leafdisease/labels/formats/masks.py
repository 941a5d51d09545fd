"""Telling masks from photos by their names and folders, and pairing them."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator
from pathlib import Path, PureWindowsPath

from mm_leafdisease.imaging.find import absolute
from mm_leafdisease.labels.folder import MASK_WORDS, LabelFolder, PhotoIndex, names_photos, words
from mm_leafdisease.labels.problems import Kind, LabelError, Problem
from mm_leafdisease.labels.shapes import Annotation, Format

_MASK_WORD = "|".join(sorted(MASK_WORDS))
_AFFIX = re.compile(rf"^(?:{_MASK_WORD})[-_. ]|[-_. ](?:{_MASK_WORD})$", re.IGNORECASE)
_ENDING = re.compile(r"[-_. ][^\W\d_]+$")


def find_masks(
    folder: LabelFolder, known_photos: Collection[Path]
) -> Iterator[Annotation | Problem]:
    """`known_photos` have labels of another format, so they and their neighbours are no masks."""
    photo_folders = {photo.parent for photo in known_photos}
    masks = [
        image
        for image in folder.images
        if image not in known_photos
        and (
            (_AFFIX.search(image.stem) and not _is_named_as_photo(image, folder))
            or (image.parent not in photo_folders and _in_mask_folder(image, folder.root))
        )
    ]
    photos = PhotoIndex(sorted({*folder.images} - {*masks}))
    alone = bool(masks) and len(masks) == len(folder.images)
    if not masks and not known_photos and _holds_masks(absolute(folder.root)):
        masks, alone = folder.images, True
    if alone:
        photos = folder.photos_around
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


def _is_named_as_photo(image: Path, folder: LabelFolder) -> bool:
    """GT_12.jpg may be a genotype's photo. A JPEG is a mask only if it has a photo of its own."""
    if image.suffix.lower() not in (".jpg", ".jpeg"):
        return False
    return _AFFIX.sub("", image.stem) not in folder.index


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
