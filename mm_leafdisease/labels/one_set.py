"""Reading one set of labels, and deciding what the set as a whole knows."""

import os
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from mm_leafdisease.imaging.find import absolute, name_under
from mm_leafdisease.labels.annotations import find_annotations, reporting
from mm_leafdisease.labels.classes import ClassMap
from mm_leafdisease.labels.diseases import DiseaseNames, with_photo_name_on_leaves
from mm_leafdisease.labels.doubts import Doubt, label_doubts, stray_doubts
from mm_leafdisease.labels.drawing import leaves_of_mask
from mm_leafdisease.labels.examine import Examined, examine
from mm_leafdisease.labels.folder import LabelFolder
from mm_leafdisease.labels.photo_tables import Typed, read_photo_tables
from mm_leafdisease.labels.problems import Kind, Level, Problem
from mm_leafdisease.labels.shapes import Annotation, Format
from mm_leafdisease.labels.truth import LabelledPhoto, TrueLeaf
from mm_leafdisease.progress import map_in_threads, progress_bar
from mm_leafdisease.structures import HEALTHY

_LAYOUT = (
    "Put LabelMe, COCO, YOLO or Pascal VOC files with their photos, or masks in a folder "
    "called masks or with names ending in _mask."
)


@dataclass(kw_only=True)
class SetReading:
    source: Path
    formats: list[str] = field(default_factory=list)
    photos: list[LabelledPhoto] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)
    doubts: list[Doubt] = field(default_factory=list)
    groups: dict[Path, list[str]] = field(default_factory=dict)  # the user's, by photo path
    left_unnamed: set[Path] = field(default_factory=set)  # by the user, so lesions do not name it
    label_files: dict[Path, Path] = field(default_factory=dict)  # by photo path


@dataclass(frozen=True)
class _Coverage:
    """What is labelled somewhere in a set, and so is absent wherever it is not drawn."""

    boxes: bool
    outlines: bool
    lesions: bool

    @classmethod
    def of(cls, photos: Sequence[Examined]) -> "_Coverage":
        return cls(
            boxes=any(photo.drawing.boxes for photo in photos),
            outlines=any(photo.drawing.outlined for photo in photos),
            lesions=any(photo.drawing.masks.lesion_areas.any() for photo in photos),
        )


def read_set(folder: LabelFolder, classes: ClassMap) -> SetReading:
    reading = SetReading(source=folder.source)
    annotations = find_annotations(folder, reading.problems)
    typed = read_photo_tables(folder, annotations, reading.problems)
    for label in sorted({shape.label for item in annotations for shape in item.shapes}):
        classes.id_of_label(label)  # in sorted order here, since threads would make it vary
    by_format = defaultdict(list)
    for photo in _examine_all(annotations, classes, reading):
        by_format[photo.annotation.format].append(photo)
    names = DiseaseNames(classes.lesion_classes)
    for label_format, photos in by_format.items():
        reading.formats.append(label_format)
        reading.doubts += [*stray_doubts(photos), *label_doubts(photos, classes)]
        coverage = _Coverage.of(photos)
        for photo in photos:
            _add(reading, photo, coverage, typed, names, folder, bool(classes.lesion_classes))
        if coverage.lesions:
            reading.problems += _folders_without_lesions(photos)
    _check_usable(reading)
    return reading


def _examine_all(
    annotations: Sequence[Annotation], classes: ClassMap, reading: SetReading
) -> list[Examined]:
    def attempt(annotation: Annotation) -> Examined | Problem:
        if "__ignore__" in annotation.flags:
            return Problem(Kind.FLAGGED_IGNORE, annotation.file)
        failures: list[Problem] = []
        with reporting(annotation.file, failures):
            return examine(annotation, classes)
        return failures[0]

    bar = progress_bar()
    bar.live.transient = True
    with bar:
        outcomes = map_in_threads(attempt, annotations)
        done = list(bar.track(outcomes, len(annotations), description="Reading labels"))
    reading.problems += [outcome for outcome in done if isinstance(outcome, Problem)]
    return [outcome for outcome in done if isinstance(outcome, Examined)]


def _add(
    reading: SetReading,
    examined: Examined,
    coverage: _Coverage,
    typed: Typed,
    names: DiseaseNames,
    folder: LabelFolder,
    lesions_are_sought: bool,
) -> None:
    annotation, drawing, path = examined.annotation, examined.drawing, examined.path
    notes = list(drawing.notes)
    if annotation.format is Format.MASKS and coverage.outlines and not drawing.outlined:
        drawing = leaves_of_mask(drawing.masks.classes)  # a leaf that is lesion all over

    def one_name(given: Sequence[str]) -> str | None:
        found = names.distinct(given)
        if len(found) > 1:
            notes.append((Kind.SEVERAL_NAMES, " and ".join(found)))
            reading.left_unnamed.add(path)
        return found[0] if len(found) == 1 else None

    disease = one_name(typed.diseases.get(annotation.photo) or annotation.flags)
    if disease is None and annotation.photo in typed.diseases:
        reading.left_unnamed.add(path)
    leaves = tuple(
        TrueLeaf(box_xyxy=box, disease=one_name(flags))
        for box, flags in zip(drawing.boxes, drawing.leaf_flags, strict=True)
    )
    diseased = drawing.lesions_unknown or drawing.masks.lesion_areas.any()
    # A lesion or a name shows that a leaf is there, even though none is drawn.
    leaf_missing = drawing.leaves_unknown or (not leaves and bool(diseased or disease))
    has_boxes = coverage.boxes and not leaf_missing
    has_outlines = has_boxes and coverage.outlines and (drawing.outlined or not leaves)
    only_named = disease not in (None, HEALTHY) and not leaves and not diseased
    called_healthy = disease == HEALTHY and lesions_are_sought
    has_lesions = (coverage.lesions or called_healthy) and not (
        drawing.lesions_unknown or only_named
    )
    if coverage.outlines and not has_outlines:
        notes.append((Kind.NO_OUTLINE, ""))
    if has_boxes and not leaves:
        notes.append((Kind.NO_LEAF, ""))

    masks = drawing.masks if has_outlines else drawing.masks.without_outlines()
    photo = LabelledPhoto(
        path=path,
        name=_name(annotation.photo, folder.root),
        source=str(folder.source),
        size=drawing.size,
        group=str(path),
        leaves=leaves if has_boxes else (),
        has_boxes=has_boxes,
        has_outlines=has_outlines,
        has_lesions=has_lesions,
        disease=disease,
        masks=masks if has_lesions else masks.without_lesions(),
        thumbnail=examined.thumbnail,
    )
    reading.photos.append(with_photo_name_on_leaves(photo))
    reading.groups[path] = typed.groups.get(annotation.photo, [])
    shared_file = annotation.format is Format.COCO
    reading.label_files[path] = path if shared_file else annotation.file
    details = defaultdict(list)
    for kind, detail in dict.fromkeys(notes):
        details[kind].append(detail)
    reading.problems += [
        Problem(kind, reading.label_files[path], "; ".join(found))
        for kind, found in details.items()
    ]


def _name(photo: Path, root: Path) -> str:
    """The path under the folder given, or under the nearest folder that holds both."""
    try:
        common = Path(os.path.commonpath([absolute(root), absolute(photo)]))
    except ValueError:  # on another drive
        common = absolute(photo).parent
    return name_under(common, absolute(photo))


def _folders_without_lesions(photos: Sequence[Examined]) -> list[Problem]:
    folders = {photo.annotation.file.parent for photo in photos}
    folders -= {p.annotation.file.parent for p in photos if p.drawing.masks.lesion_areas.any()}
    return [Problem(Kind.ALL_HEALTHY, folder) for folder in sorted(folders)]


def _check_usable(reading: SetReading) -> None:
    """A few files may be left out. When most are, something is wrong with the whole set."""
    lost = sum(problem.kind.level is Level.LEFT_OUT for problem in reading.problems)
    teaches = any(photo.has_boxes or photo.has_lesions or photo.disease for photo in reading.photos)
    if lost > len(reading.photos):
        detail = f"{lost} of {lost + len(reading.photos)} labels are left out. Mend or remove them."
    elif not reading.photos:
        detail = f"no labels were found. {_LAYOUT}"
    elif not teaches and not reading.doubts:
        detail = "the labels hold no leaf, no lesion area and no disease name. Check --classes."
    else:
        return
    reading.problems.append(Problem(Kind.UNUSABLE_SET, reading.source, detail))
