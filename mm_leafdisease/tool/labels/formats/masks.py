"""Telling masks from photos, and pairing each photo with its one or several masks."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path, PureWindowsPath

from mm_leafdisease.tool.imaging.find import absolute, name_from
from mm_leafdisease.tool.labels.checks.problems import Kind, LabelError, Problem
from mm_leafdisease.tool.labels.classes import ClassMap
from mm_leafdisease.tool.labels.formats.annotation import Annotation, Format, MaskFile
from mm_leafdisease.tool.labels.formats.class_lists import MASK_LISTS, nearest_list
from mm_leafdisease.tool.labels.formats.model_stamp import is_unedited_mask
from mm_leafdisease.tool.labels.formats.pairing import LabelFolder, PhotoIndex, names_photos
from mm_leafdisease.tool.labels.raster.mask_pixels import is_jpeg, look_like_masks
from mm_leafdisease.tool.labels.vocabulary import MASK_WORDS, class_in, mentions, split_in

_MASK_WORD = "|".join(sorted(MASK_WORDS))
_AFFIX = re.compile(rf"^(?:{_MASK_WORD})(?: of)?[-_. ]|[-_. ](?:{_MASK_WORD})$", re.IGNORECASE)
_WORD = r"[^\W\d_]+"
_MOST_LAYERS = 4  # in one folder, where only the files' names tell them apart
VOC_INSTANCES = "SegmentationObject"  # numbers the shapes, and holds no classes


@dataclass(frozen=True)
class _Pair:
    mask: Path
    photo: Path
    tags: tuple[str, ...]  # the folders and the affix that the mask has and the photo has not


def find_masks(
    folder: LabelFolder, known_photos: Collection[Path], classes: ClassMap
) -> Iterator[Annotation | Problem]:
    """`known_photos` have labels of another format, so they and their neighbours are no masks."""
    named = _masks_by_name(folder, known_photos)
    unnamed = _masks_by_content(folder, {*known_photos, *named})
    if not named and not unnamed:
        return
    others = [image for image in folder.images if image not in named and image not in unnamed]
    photos = PhotoIndex(others) if others else folder.photos_around
    given = {*folder.files}
    masks = [m for m in sorted(named | unnamed) if m in given and VOC_INSTANCES not in m.parts]
    pairs = []
    for mask, names in _photo_names(masks).items():
        try:
            pairs.append(_pair(mask, names, photos, folder.root))
        except LabelError as error:
            yield error.problem if mask in named or not named else Problem(Kind.UNUSED_MASK, mask)
    layers = _layer_names(pairs)
    class_list = cache(partial(nearest_list, root=folder.root, readers=MASK_LISTS))
    by_photo = defaultdict(list)
    for pair in pairs:
        layer = layers[pair.tags]
        is_explained = classes.has_pixels or class_list(pair.mask.parent)
        is_extra = pair.mask in unnamed and (known_photos or (named and is_explained))
        if is_extra and not (classes.names_layer(layer) or class_in(layer)):
            yield Problem(Kind.UNUSED_MASK, pair.mask, layer)
        else:
            by_photo[pair.photo].append(pair)
    for photo, own in by_photo.items():
        # Of x/1.png and z/1.png, only the first is a mask of x/1.jpg.
        shared = [_shared_folders(pair, folder.root) for pair in own]
        by_photo[photo] = [pair for pair, n in zip(own, shared, strict=True) if n == max(shared)]
        for other in (pair for pair in own if pair not in by_photo[photo]):
            yield Problem(Kind.NO_PHOTO, other.mask, f"({photo} has a closer mask)")
    layered = any(len(own) > 1 for own in by_photo.values())
    for photo, own in by_photo.items():
        files = tuple(
            MaskFile(pair.mask, layers[pair.tags], layered, class_list(pair.mask.parent))
            for pair in own
        )
        unedited = all(is_unedited_mask(pair.mask) for pair in own)
        yield Annotation(
            format=Format.MASKS,
            file=own[0].mask,
            photo=photo,
            masks=files,
            by_model=unedited,
            unedited=unedited,
        )


def _masks_by_name(folder: LabelFolder, known_photos: Collection[Path]) -> set[Path]:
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
            is_jpeg(image) or names_photos(image.parent)
        )

    masks = {image for image in folder.images if image not in known_photos and is_mask(image)}
    if masks or known_photos or any(map(is_jpeg, folder.images)):
        return masks
    return {*folder.images} if mentions(absolute(folder.root).name, MASK_WORDS) else masks


def _masks_by_content(folder: LabelFolder, settled: Collection[Path]) -> set[Path]:
    """Images of a few flat colours that are named after another image, or have no other beside."""
    stems = Counter(image.stem for image in folder.images)
    candidates = [image for image in folder.images if image not in settled and not is_jpeg(image)]
    taken = {folder.root, *(image.parent for image in settled)}
    groups = defaultdict(list)
    for image, names in _photo_names(candidates).items():
        apart = image.parent not in taken and not any(
            map(names_photos, image.relative_to(folder.root).parents)
        )
        for name in names:
            if (stems[name] > 1 and apart) if name == image.stem else name in stems:
                groups[image.parent, _affix(image, name)].append(image)
                break
    found = {image for group in groups.values() if look_like_masks(group) for image in group}
    alone = not found and len(candidates) == len(folder.images) and look_like_masks(candidates)
    return {*candidates} if alone and not names_photos(folder.root) else found


def _photo_names(masks: Sequence[Path]) -> dict[Path, list[str]]:
    """What each mask's photo may be called: its stem, less words that many in its folder share."""
    shorter = {mask: list(dict.fromkeys(_shortened(mask.stem))) for mask in masks}
    totals = Counter(mask.parent for mask in masks)
    uses = Counter((m.parent, _affix(m, name)) for m in masks for name in shorter[m])

    def fits(mask: Path, name: str) -> bool:
        affix = _affix(mask, name)
        is_plain = name in (mask.stem, _AFFIX.sub("", mask.stem)) or class_in(affix)
        count = uses[mask.parent, affix]
        total = totals[mask.parent]
        return bool(is_plain) or count >= min(total, max(2, total / _MOST_LAYERS))

    return {mask: [name for name in shorter[mask] if fits(mask, name)] for mask in masks}


def _shortened(stem: str) -> Iterator[str]:
    yield stem
    yield (name := _AFFIX.sub("", stem))
    yield re.sub(rf"^{_WORD}[-_. ](?=.)", "", name) if class_in(name.split("_")[0]) else name
    while (rest := re.sub(rf"(?<=.)[-_. ]{_WORD}$", "", name)) != name:
        yield (name := rest)


def _affix(mask: Path, name: str) -> str:
    return re.sub(rf"(^|[-_. ]){re.escape(name)}($|[-_. ])", " ", mask.stem, count=1).strip()


def _pair(mask: Path, names: Iterable[str], photos: PhotoIndex, root: Path) -> _Pair:
    for name in names:
        if photo := photos.closest(name, mask, PureWindowsPath()):
            own = name_from(root, photo).split("/")[:-1]
            parts = mask.parent.relative_to(root).parts or [absolute(root).name]
            tags = [part for part in parts if part not in own and not split_in(part)]
            affix = _affix(mask, name)
            return _Pair(mask, photo, tuple(filter(None, [*tags, affix])))
    raise LabelError(Kind.NO_PHOTO, mask)


def _layer_names(pairs: Sequence[_Pair]) -> dict[tuple[str, ...], str]:
    """The last tag that not all masks have: `leaf` for leaf/1_mask.png beside rust/1_mask.png."""
    kinds = {pair.tags for pair in pairs}
    return {
        tags: ["masks", *tags, *(t for t in tags if any(t not in other for other in kinds))][-1]
        for tags in kinds
    }


def _shared_folders(pair: _Pair, root: Path) -> int:
    own = (p for p in Path(name_from(root, pair.photo)).parents if not names_photos(p))
    return len({parent.name for parent in own} & {*pair.mask.parent.relative_to(root).parts})


def _in_mask_folder(image: Path, root: Path) -> bool:
    """By the nearest folder under `root` whose name says what it holds."""
    for parent in image.relative_to(root).parents:
        if mentions(parent.name, MASK_WORDS):
            return True
        if names_photos(parent):
            return False
    return False
