"""Finding the photos among a user's files."""

import os
import re
from collections.abc import Iterable
from pathlib import Path

from mm_leafdisease.errors import InputError
from mm_leafdisease.tool.imaging.photo import PHOTO_SUFFIXES, UNREAD_SUFFIXES
from mm_leafdisease.tool.own_output import is_own_output
from mm_leafdisease.utils.progress import console

_SYSTEM_FOLDERS = {"__MACOSX", "@eaDir", "$RECYCLE.BIN", "System Volume Information", "lost+found"}


def find_photos(
    paths: Iterable[str | Path], *, keep_unreadable: bool = False
) -> list[tuple[str, Path]]:
    """(name, path) of each file given and each photo under each folder given, sorted by name.

    A name is the path under the nearest folder that holds all of `paths`.
    """
    given = list(map(Path, paths))
    found: dict[Path, Path] = {}
    for top in given:
        for path in find_files(top, keep_unreadable=keep_unreadable):
            if is_photo(path) or path == top or os.path.isdir(path):  # noqa: PTH112
                found.setdefault(absolute(path), path)
    if common := common_folder(given):
        return sorted((name_under(common, at), path) for at, path in found.items())
    return sorted((re.sub(r"^/+|:", "", at.as_posix()), path) for at, path in found.items())


def common_folder(paths: Iterable[Path]) -> Path | None:
    """The nearest folder that is or holds each of `paths`; None if they are on several drives."""
    folders = [absolute(path if path.is_dir() else path.parent) for path in paths]
    return Path(os.path.commonpath(folders)) if len({f.anchor for f in folders}) == 1 else None


def find_files(given: Path, *, keep_unreadable: bool = False) -> list[Path]:
    """`given` if it is a file, or else the files under it, less hidden ones and what we wrote.

    A subfolder that cannot be read is left out with a note, or is listed if `keep_unreadable`.
    """
    if not given.exists():
        raise InputError(f"{given}: no such file or folder. Check the path.")
    if not given.is_dir():
        return [given]
    files, ours = [], []

    def search(folder: Path, above: set[Path]) -> None:
        with os.scandir(folder) as listing:
            entries = sorted(listing, key=lambda entry: entry.name)
        for entry in entries:
            path = folder / entry.name
            if entry.name.startswith(".") or entry.name in _SYSTEM_FOLDERS:
                continue
            try:
                if is_own_output(path, given):
                    ours.append(path)
                elif not entry.is_dir():
                    files.append(path)
                elif (real := path.resolve()) not in above:
                    search(path, above | {real})
            except OSError as error:
                if keep_unreadable:
                    files.append(path)
                else:
                    console.print(f"{path}: {error.strerror}, so it is not searched.")

    search(given, {given.resolve()})
    if noted := [path for path in ours if is_photo(path) or path.is_dir()]:
        more = f" and {len(noted) - 1} more" if noted[1:] else ""
        console.print(f"Leaving out {noted[0]}{more}, which leafdisease itself wrote.")
    return files


def is_photo(path: Path) -> bool:
    """Whether the name is a photo's. Kinds that we cannot open count, so that they get reported."""
    suffix = path.suffix.lower()
    return suffix in PHOTO_SUFFIXES or suffix in UNREAD_SUFFIXES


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
