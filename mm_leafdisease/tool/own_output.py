"""The files that our own commands write, so that none is taken for a user's photo or label."""

import re
from pathlib import Path

LEAVES_CSV, LESIONS_CSV, PHOTOS_CSV = TABLES = ("leaves.csv", "lesions.csv", "photos.csv")
REPORT_HTML = "report.html"
OUTPUT_FOLDERS = ("masks", "overlays", "labelme")
RUN_SETTINGS = Path(".journal", "settings.json")
DATASET_INDEX = "dataset.json"
CONTACT_SHEET = "contact_sheet.jpg"
CONTACT_SHEET_COMMENT = b"leafdisease contact sheet"

_NAMED_AFTER_A_PHOTO = re.compile(r"\.\w{3,4}\.(png|jpg|json)$")


def is_own_output(path: Path, top: Path) -> bool:
    """Whether we wrote this file or folder, which was found by searching the folder `top`.

    A results folder may hold the user's photos too, so its files are told one by one.
    """
    if path.name in TABLES:
        return _holds_results(path.parent)
    if _NAMED_AFTER_A_PHOTO.search(path.name):
        folders = path.relative_to(top).parents
        return any(f.name in OUTPUT_FOLDERS and _holds_results(top / f.parent) for f in folders)
    return is_contact_sheet(path) or is_dataset(path)


def is_dataset(folder: Path) -> bool:
    """Whether `prepare` wrote it. A user's COCO file may well be called dataset.json too."""
    index = folder / DATASET_INDEX
    return index.is_file() and (b'"format"' in _start_of(index, 16) or (folder / "crops").is_dir())


def is_contact_sheet(path: Path) -> bool:
    return path.name == CONTACT_SHEET and CONTACT_SHEET_COMMENT in _start_of(path, 256)


def _holds_results(folder: Path) -> bool:
    return (folder / RUN_SETTINGS.parent).is_dir() or all(
        (folder / table).is_file() for table in (LEAVES_CSV, PHOTOS_CSV)
    )


def _start_of(path: Path, size: int) -> bytes:
    try:
        with path.open("rb") as file:
            return file.read(size)
    except OSError:
        return b""
