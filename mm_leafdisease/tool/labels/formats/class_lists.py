"""The files in which labelling tools list their classes."""

from collections.abc import Callable, Iterator, Mapping
from pathlib import Path

import yaml
from pydantic import BaseModel

from mm_leafdisease.tool.imaging.find import absolute
from mm_leafdisease.tool.tables.reader import read_table, read_text

ClassList = dict[str, str]  # labels by class number, mask value or #rrggbb
_Readers = Mapping[str, Callable[[Path], ClassList]]
_LEVELS_ABOVE = 2  # labels/train, given alone, finds data.yaml beside labels/


def nearest_list(folder: Path, root: Path, readers: _Readers) -> ClassList:
    """The first class list in `folder` or above it, looking a little above `root` too."""
    return next(
        filter(None, (readers[name](path) for name, path in _near(folder, root, readers))), {}
    )


def has_keypoints(folder: Path, root: Path) -> bool:
    return any("kpt_shape" in _settings(path) for _, path in _near(folder, root, {_YAML: _yaml}))


def _near(folder: Path, root: Path, readers: _Readers) -> Iterator[tuple[str, Path]]:
    home = absolute(folder)
    for parent in [home, *home.parents][: len(folder.relative_to(root).parts) + _LEVELS_ABOVE + 1]:
        yield from ((name, path) for name in readers for path in sorted(parent.glob(name)))


def _settings(path: Path) -> dict:
    try:
        settings = yaml.safe_load(read_text(path))
    except yaml.YAMLError as error:
        raise ValueError(f"{path} is not valid YAML") from error
    return settings if isinstance(settings, dict) else {}


def _yaml(path: Path) -> ClassList:
    names = _settings(path).get("names")
    names = dict(enumerate(names)) if isinstance(names, list) else names
    pairs = names.items() if isinstance(names, dict) else ()
    return {str(key): name if isinstance(name, str) else str(key) for key, name in pairs}


class _Category(BaseModel, coerce_numbers_to_str=True):
    id: str
    name: str


class _Notes(BaseModel):
    categories: list[_Category] = []


def _label_studio(path: Path) -> ClassList:
    return {item.id: item.name for item in _Notes.model_validate_json(read_text(path)).categories}


def _lines(path: Path) -> ClassList:
    return {str(number): name for number, name in enumerate(read_text(path).strip().splitlines())}


def _cvat(path: Path) -> ClassList:
    """Lines of `label:r,g,b:parts:actions`."""
    rows = (line.rsplit(":", 3) for line in read_text(path).splitlines() if line[:1] != "#")
    return {
        f"#{bytes(map(int, row[1].split(','))).hex()}": row[0]
        for row in rows
        if len(row) > 1 and row[1].count(",") == 2
    }


def _roboflow(path: Path) -> ClassList:
    pairs = (
        (row.number("pixel value"), row["class"])
        for row in read_table(path, ["pixel value", "class"])
    )
    return {str(int(value)): name for value, name in pairs if value is not None}


_YAML = "[!.]*.y*ml"
# Label Studio's classes.txt is not in the order of its class numbers, so notes.json comes first.
YOLO_LISTS: _Readers = {
    _YAML: _yaml,
    "notes.json": _label_studio,
    **dict.fromkeys(("classes.txt", "obj.names", "classes.names"), _lines),
}
MASK_LISTS: _Readers = {"labelmap.txt": _cvat, "_classes.csv": _roboflow}
