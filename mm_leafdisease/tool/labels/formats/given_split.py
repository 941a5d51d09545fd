"""The split into train, val and test that a set of labels already has."""

from collections.abc import Sequence
from pathlib import Path, PureWindowsPath

from mm_leafdisease.tool.imaging.find import absolute, name_from
from mm_leafdisease.tool.labels.checks.problems import Problem
from mm_leafdisease.tool.labels.formats.annotation import Annotation, Format
from mm_leafdisease.tool.labels.formats.discovery import reporting
from mm_leafdisease.tool.labels.formats.pairing import LabelFolder
from mm_leafdisease.tool.labels.vocabulary import split_in
from mm_leafdisease.tool.tables.reader import read_text


def given_splits(
    folder: LabelFolder, annotations: Sequence[Annotation], problems: list[Problem]
) -> dict[Path, str | None]:
    """By photo: from a COCO file's name, the nearest folder, or a list such as `val.txt`."""
    listed: dict[str, str] = {}
    for file in folder.files:
        if file.suffix.lower() == ".txt" and (split := split_in(file.stem)):
            with reporting(file, problems):
                paths = [PureWindowsPath(line.strip()) for line in read_text(file).splitlines()]
                listed |= {name: split for path in paths for name in (path.name, path.stem)}

    def split_of(annotation: Annotation) -> str | None:
        names = [annotation.file.stem] if annotation.format is Format.COCO else []
        for path in annotation.file, annotation.photo:
            names += name_from(folder.root, path).split("/")[-2::-1]
        found = *map(split_in, names), listed.get(annotation.photo.stem)
        return next(filter(None, found), split_in(absolute(folder.root).name))

    return {annotation.photo: split_of(annotation) for annotation in annotations}
