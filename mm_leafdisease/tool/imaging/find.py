"""Finding the photos among a user's files."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path

from mm_leafdisease.errors import InputError
from mm_leafdisease.tool.imaging.photo import PHOTO_SUFFIXES, UNREAD_SUFFIXES
from mm_leafdisease.utils.progress import console

CONTACT_SHEET = "contact_sheet.jpg"  # `check` often leaves it among the photos
DATASET_INDEX = "dataset.json"
_SYSTEM_FOLDERS = {"__MACOSX", "@eaDir", "$RECYCLE.BIN", "System Volume Information"}
_RESULT_TABLES = ("leaves.csv", "photos.csv")


def find_photos(paths: Iterable[str | Path]) -> list[tuple[str, Path]]:
    """(name, path) of each file given and each photo under each folder given, sorted by name.

    A name is the path under the folder given. If two would be equal, all names start from the
    folder that the inputs have in common.
    """
    found: dict[str, tuple[str, Path]] = {}
    roots = []
    for given in map(Path, paths):
        is_folder = given.is_dir()
        root = given if is_folder else given.parent
        roots.append(absolute(root))
        for path in find_files(given):
            if is_photo(path) or not is_folder:
                found.setdefault(str(absolute(path)), (name_under(root, path), path))
    if len({name for name, _ in found.values()}) == len(found):
        return sorted(found.values())
    common = Path(os.path.commonpath(roots))
    return sorted((name_under(common, absolute(path)), path) for _, path in found.values())


def find_files(given: Path) -> Iterator[Path]:
    """`given` if it is a file, or else the files under it, less hidden ones and what we wrote."""
    if given.is_dir():
        yield from _walk(given, {given.resolve()})
    elif given.exists():
        yield given
    else:
        raise InputError(f"{given}: no such file or folder. Check the path.")


def is_photo(path: Path) -> bool:
    """Whether the name is a photo's. Kinds that we cannot open count, so that they get reported."""
    suffix = path.suffix.lower()
    return suffix in PHOTO_SUFFIXES or suffix in UNREAD_SUFFIXES


def is_dataset(folder: Path) -> bool:
    """Whether `prepare` wrote it. A user's COCO file may well be called dataset.json too."""
    if not (folder / DATASET_INDEX).is_file():
        return False
    with (folder / DATASET_INDEX).open("rb") as index:
        return b'"format"' in index.read(16) or (folder / "crops").is_dir()


def absolute(path: Path) -> Path:
    """The path without `..`, and with links left as the user made them."""
    return Path(os.path.normpath(path.absolute()))


def name_under(root: Path, path: Path) -> str:
    """The path below `root`, with "/", as text that can be written as UTF-8."""
    return os.fsencode(path.relative_to(root).as_posix()).decode(errors="backslashreplace")


def name_from(root: Path, path: Path) -> str:
    """The name under `root`, or for a path outside it, under the nearest folder that holds both."""
    place, home = absolute(path), absolute(root)
    common = next(filter(place.is_relative_to, (home, *home.parents)), place.parent)
    return name_under(common, place)


def _walk(folder: Path, closed: set[Path]) -> Iterator[Path]:
    with os.scandir(folder) as listing:
        entries = sorted(listing, key=lambda entry: entry.name)
    for entry in entries:
        if entry.name.startswith(".") or entry.name in _SYSTEM_FOLDERS:
            continue
        path = folder / entry.name
        if not entry.is_dir():
            if entry.name != CONTACT_SHEET:
                yield path
        elif (real := path.resolve()) in closed:
            continue
        elif all((path / table).exists() for table in _RESULT_TABLES):
            console.print(f"{path}: holds results of an earlier run, so it is not searched.")
        elif is_dataset(path):
            console.print(f"{path}: holds a prepared dataset, so it is not searched.")
        else:
            yield from _walk(path, closed | {real})
