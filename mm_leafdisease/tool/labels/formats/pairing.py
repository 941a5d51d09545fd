"""The files of one set of labels, and which photo each label file belongs to."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from functools import cached_property
from pathlib import Path, PureWindowsPath

from mm_leafdisease.tool.imaging.find import absolute, find_files, is_photo
from mm_leafdisease.tool.labels.checks.problems import Kind, LabelError
from mm_leafdisease.tool.labels.raster.mask_pixels import look_like_masks
from mm_leafdisease.tool.labels.vocabulary import MASK_WORDS, PHOTO_WORDS, mentions
from mm_leafdisease.tool.tables.names import folded


def names_photos(folder: Path) -> bool:
    return mentions(folder.name, PHOTO_WORDS)


def holds_masks(folder: Path) -> bool:
    """By its name, or else by the look of the images directly in it."""
    return mentions(folder.name, MASK_WORDS) or look_like_masks(filter(is_photo, _children(folder)))


class PhotoIndex:
    """Photos by file name and by stem."""

    def __init__(self, photos: Iterable[Path]) -> None:
        self._by_name: dict[str, list[Path]] = defaultdict(list)
        for photo in photos:
            self._by_name[folded(photo.name)].append(photo)
            self._by_name[folded(photo.stem)].append(photo)

    def closest(self, name: str, label_file: Path, hint: PureWindowsPath) -> Path | None:
        """The photo called `name` whose folders are most like those of its label file."""
        candidates = self._by_name.get(folded(name), [])
        if len(candidates) <= 1:
            return next(iter(candidates), None)
        ranks = {photo: closeness(photo, label_file, hint) for photo in candidates}
        best = [photo for photo in candidates if ranks[photo] == max(ranks.values())]
        if len(best) > 1:
            raise LabelError(Kind.WHICH_PHOTO, label_file, " or ".join(map(str, best)))
        return best[0]


def closeness(photo: Path, label_file: Path, hint: PureWindowsPath) -> tuple[int, ...]:
    """Higher for a likelier pair: labels/val/1.txt goes with images/val/1.jpg."""
    near = [*absolute(label_file).parent.parts, *hint.parent.parts, *label_file.stem.split("_")]
    shared = Counter(map(folded, near)) & Counter(map(folded, absolute(photo).parent.parts))
    return (
        shared.total(),
        photo.parent == label_file.parent,
        photo.name == hint.name,
        names_photos(photo.parent),
    )


class LabelFolder:
    """A folder of labels, or some label files or mask folders of one folder."""

    def __init__(self, given: Sequence[Path]) -> None:
        self.whole = given[0].is_dir()
        self.root = given[0] if self.whole and len(given) == 1 else given[0].parent
        self._home = absolute(given[0] if self.whole else self.root)
        self.source = given[0] if len(given) == 1 else self.root
        self.files = [file for path in given for file in find_files(path)]
        nearby = self.files if self.whole else _children(self.root)
        if not self.whole:
            nearby += [file for sub in nearby if names_photos(sub) for file in find_files(sub)]
        self.images = [file for file in nearby if is_photo(file)]
        self._photos = PhotoIndex(self.images)
        self._by_place = {absolute(photo): photo for photo in self.images}

    def photo_for(
        self, label_file: Path, *, stated: str = "", own_name: bool = True
    ) -> Path | None:
        """The photo of a label file, by the file's own name or the path that it states.

        Its own name comes first, since people rename both files and the stated path goes stale.
        """
        hint = PureWindowsPath(stated)  # reads both kinds of slash
        at_hint = self._at(label_file, hint)
        if at_hint and (not own_name or label_file.stem in (at_hint.stem, at_hint.name)):
            return at_hint
        if own_name and (photo := self._photos.closest(label_file.stem, label_file, hint)):
            return photo
        if at_hint:
            return at_hint
        index = self._photos if self.images else self.photos_around
        for name in filter(None, [label_file.stem if own_name else "", hint.name, hint.stem]):
            if photo := index.closest(name, label_file, hint):
                return photo
        return None

    @cached_property
    def photos_around(self) -> PhotoIndex:
        """Photos in the folders next to the labels, for labels that were given without them."""
        home = self._home
        found = _children(home.parent)
        for folder in filter(Path.is_dir, {*found, *_children(home)} - {home}):
            if names_photos(folder):
                found += find_files(folder)
            elif not holds_masks(folder):
                found += _children(folder)
        for folder in filter(names_photos, _children(home.parent.parent)):
            if (folder / home.name).is_dir():  # images/train, for labels/train
                found += find_files(folder / home.name)
        return PhotoIndex(sorted(photo for photo in {*found} if is_photo(photo)))

    def _at(self, label_file: Path, hint: PureWindowsPath) -> Path | None:
        # Opening a network share would make a stranger's label file reach out to it.
        if not hint.name or hint.drive.startswith("\\\\"):
            return None
        place = absolute(label_file.parent / hint.as_posix())
        if place in self._by_place:
            return self._by_place[place]
        try:
            return place if is_photo(place) and place.is_file() else None
        except OSError:
            return None


def _children(folder: Path) -> list[Path]:
    return sorted(folder.glob("[!.]*"))
