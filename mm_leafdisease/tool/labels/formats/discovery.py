"""Finding every label file of a set, whatever its format, and the one that each photo uses."""

import json
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PureWindowsPath

from PIL import Image
from pydantic import ValidationError

from mm_leafdisease.errors import InputError
from mm_leafdisease.tool.labels.checks.problems import Kind, LabelError, Problem
from mm_leafdisease.tool.labels.classes import ClassMap
from mm_leafdisease.tool.labels.formats.annotation import Annotation, Format
from mm_leafdisease.tool.labels.formats.class_lists import YOLO_LISTS
from mm_leafdisease.tool.labels.formats.coco import read_coco
from mm_leafdisease.tool.labels.formats.labelme import read_labelme
from mm_leafdisease.tool.labels.formats.masks import VOC_INSTANCES, find_masks
from mm_leafdisease.tool.labels.formats.pairing import LabelFolder, closeness
from mm_leafdisease.tool.labels.formats.voc import read_voc
from mm_leafdisease.tool.labels.formats.yolo import YoloReader

_MALFORMED = (
    OSError,
    OverflowError,
    RecursionError,
    SyntaxError,  # XML's ParseError is one
    ValueError,
    Image.DecompressionBombError,
)


def find_annotations(
    folder: LabelFolder, classes: ClassMap, problems: list[Problem]
) -> list[Annotation]:
    """One annotation for each labelled photo, in the order of the photos' paths."""
    found: list[Annotation | Problem] = []
    yolo = YoloReader(folder)
    for file in folder.files:
        with reporting(file, problems):
            found += _read(file, folder, yolo)
    labelled = {item.photo for item in found if isinstance(item, Annotation)}
    with reporting(folder.root, problems):
        found += find_masks(folder, labelled, classes)
    problems += [item for item in found if isinstance(item, Problem)]
    by_photo = defaultdict(list)
    for item in found:
        if isinstance(item, Annotation):
            by_photo[item.photo].append(item)
    seen = {*by_photo, *(item.path for item in found if isinstance(item, Problem))}
    seen |= {mask.path for rivals in by_photo.values() for item in rivals for mask in item.masks}
    unseen = (
        path for path in folder.images if path not in seen and VOC_INSTANCES not in path.parts
    )
    if folder.whole:
        problems += [Problem(Kind.UNLABELLED, path) for path in unseen]
    return [_choose(rivals, problems) for _, rivals in sorted(by_photo.items())]


@contextmanager
def reporting(file: Path, problems: list[Problem]) -> Iterator[None]:
    """Turn a failure to read `file` into a problem, so that the other files are still read."""
    try:
        yield
    except LabelError as error:
        problems.append(error.problem)
    except InputError as error:
        problems.append(Problem(Kind.UNREADABLE, file, str(error)))
    except _MALFORMED as error:
        cause = str(error)
        if isinstance(error, ValidationError):
            first = error.errors()[0]
            cause = f"{'.'.join(map(str, first['loc']))}: {first['msg']}"
        problems.append(Problem(Kind.UNREADABLE, file, f"{cause}. Save or export it again."))


def _read(file: Path, folder: LabelFolder, yolo: YoloReader) -> Iterator[Annotation | Problem]:
    match file.suffix.lower():
        case ".json":
            match document := json.loads(file.read_bytes()):
                case {"shapes": _}:
                    yield read_labelme(file, document, folder)
                case {"images": _, "annotations": _}:
                    yield from read_coco(file, document, folder)
                case _ if file.name not in YOLO_LISTS:
                    yield Problem(Kind.NOT_LABELS, file)
        case ".xml":
            yield read_voc(file, folder)
        case ".txt":
            if annotation := yolo.read(file):
                yield annotation


def _choose(rivals: list[Annotation], problems: list[Problem]) -> Annotation:
    if len(rivals) == 1:
        return rivals[0]

    def likelihood(annotation: Annotation) -> tuple[int, ...]:
        shared_folders = closeness(annotation.photo, annotation.file, PureWindowsPath())[0]
        same_name = annotation.file.stem == annotation.photo.stem
        return (
            -list(Format).index(annotation.format),
            shared_folders,
            same_name,
        )

    chosen, *others = sorted(rivals, key=likelihood, reverse=True)
    for other in others:
        both = f"{chosen.file} and {other.file}"
        if other.format is not chosen.format:
            problems.append(Problem(Kind.SECOND_FORMAT, chosen.photo, both))
        elif likelihood(other) == likelihood(chosen):
            problems.append(Problem(Kind.LABELLED_TWICE, chosen.photo, both))
        else:
            detail = f"{chosen.photo} goes with {chosen.file}"
            problems.append(Problem(Kind.NO_PHOTO, other.file, f"({detail})"))
    return chosen
