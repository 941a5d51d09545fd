"""Reading one set of labels, and deciding what the set as a whole knows."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from mm_leafdisease.tool.imaging.find import name_from
from mm_leafdisease.tool.labels.checks.ambiguity import (
    ambiguous_flags,
    ambiguous_labels,
    unknown_values,
)
from mm_leafdisease.tool.labels.checks.problems import Kind, Level, Problem
from mm_leafdisease.tool.labels.checks.summary import SetReport
from mm_leafdisease.tool.labels.classes import ClassMap
from mm_leafdisease.tool.labels.coverage import Coverage, coverage_of_each, union
from mm_leafdisease.tool.labels.diseases import DiseaseNames, with_photo_name_on_leaves
from mm_leafdisease.tool.labels.formats.annotation import Annotation, Format
from mm_leafdisease.tool.labels.formats.discovery import find_annotations, reporting
from mm_leafdisease.tool.labels.formats.given_split import given_splits
from mm_leafdisease.tool.labels.formats.pairing import LabelFolder
from mm_leafdisease.tool.labels.photo_tables import PhotoTables, read_photo_tables
from mm_leafdisease.tool.labels.raster.alignment import DrawnPhoto, draw_photo
from mm_leafdisease.tool.labels.raster.drawing import Drawing
from mm_leafdisease.tool.labels.raster.from_masks import leaves_of_mask, mark_healthy_tissue
from mm_leafdisease.tool.labels.truth import LabelledPhoto, TrueLeaf
from mm_leafdisease.tool.structures import FIRST_LESION
from mm_leafdisease.utils.progress import progress_bar
from mm_leafdisease.utils.threads import map_in_threads

_LAYOUT = (
    "Give one folder that holds both the photos and their labels: LabelMe, COCO, YOLO or "
    "Pascal VOC files, or masks in a folder called masks or with names ending in _mask."
)


def read_set(folder: LabelFolder, classes: ClassMap) -> SetReport:
    reading = SetReport(source=folder.source)
    annotations = find_annotations(folder, classes, reading.problems)
    tables = read_photo_tables(folder, annotations, reading.problems)
    splits = given_splits(folder, annotations, reading.problems)
    classes.add_diseases(name for names in tables.diseases.values() for name in names)
    classes.add_diseases(name for item in annotations for name in item.model_names)
    # Classes are numbered here, since threads would make the order vary.
    for label in sorted({shape.label for item in annotations for shape in item.shapes}):
        classes.id_of_label(label)
    for mask in (mask for item in annotations for mask in item.masks):
        classes.of_mask(mask)
    by_format = defaultdict(list)
    for photo in _draw_all(annotations, classes, reading):
        by_format[photo.annotation.format].append(photo)
    builder = _PhotoBuilder(reading, classes, tables, splits, folder.root)
    for label_format, photos in by_format.items():
        reading.formats.append(label_format)
        reading.ambiguities += [*unknown_values(photos), *ambiguous_labels(photos, classes)]
        coverages = coverage_of_each(photos, folder.root)
        whole = union(coverages)
        for photo, coverage in zip(photos, coverages, strict=True):
            builder.add(photo, coverage, whole)
        drawn = {FIRST_LESION + n for photo in photos for n in photo.drawing.masks.lesions_drawn}
        if not whole.boxes and (guessed := sorted(drawn & classes.guessed)):
            labels = ", ".join(map(classes.name_of, guessed))
            reading.problems.append(Problem(Kind.ONLY_LESIONS, reading.source, labels))
    reading.ambiguities += ambiguous_flags(builder.ticked, classes)
    _check_usable(reading)
    return reading


def _draw_all(
    annotations: Sequence[Annotation],
    classes: ClassMap,
    reading: SetReport,
    *,
    healthy_only: bool = False,
) -> list[DrawnPhoto]:
    def attempt(annotation: Annotation) -> DrawnPhoto | Problem:
        if "__ignore__" in annotation.flags:
            return Problem(Kind.FLAGGED_IGNORE, annotation.file)
        failures: list[Problem] = []
        with reporting(annotation.file, failures):
            return draw_photo(annotation, classes, healthy_only=healthy_only)
        return failures[0]

    bar = progress_bar()
    bar.live.transient = True
    bar.disable = not bar.console.is_terminal
    with bar:
        outcomes = map_in_threads(attempt, annotations)
        done = list(bar.track(outcomes, len(annotations), description="Reading labels"))
    photos = [outcome for outcome in done if isinstance(outcome, DrawnPhoto)]
    if mark_healthy_tissue(photo.drawing for photo in photos):
        return _draw_all(annotations, classes, reading, healthy_only=True)
    reading.problems += [outcome for outcome in done if isinstance(outcome, Problem)]
    return photos


@dataclass
class _PhotoBuilder:
    """Adds each drawn photo to `reading`, with its names and what its labels leave unknown."""

    reading: SetReport
    classes: ClassMap
    tables: PhotoTables
    splits: Mapping[Path, str | None]
    root: Path
    ticked: list[tuple[Sequence[str], Path]] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.names = DiseaseNames(self.classes.lesion_classes)

    def add(self, drawn: DrawnPhoto, coverage: Coverage, whole: Coverage) -> None:
        annotation, path, reading = drawn.annotation, drawn.path, self.reading
        drawing = _as_dead_leaf(drawn, coverage) or drawn.drawing
        notes = drawing.notes + [(Kind.UNEDITED, "")] * annotation.unedited
        # One COCO file labels many photos, so the photo is the better address.
        file = path if annotation.format is Format.COCO else annotation.file

        def one_name(flags: Sequence[str], typed: Sequence[str] = ()) -> str | None:
            self.ticked += [] if typed else [(flags, file)]
            found = self.names.distinct(typed or map(self.classes.disease_of_flag, flags))
            if len(found) > 1:
                notes.append((Kind.SEVERAL_NAMES, " and ".join(found)))
                reading.left_unnamed.add(path)
            return found[0] if len(found) == 1 else None

        disease = one_name(annotation.flags, self.tables.diseases.get(annotation.photo, ()))
        if disease is None and annotation.photo in self.tables.diseases:
            reading.left_unnamed.add(path)
        if drawn.is_empty and disease is None:
            if self.classes.keeps_empty:
                coverage = whole
            elif coverage.boxes or not coverage.lesions or annotation.is_exported:
                reading.problems += _one_of_each_kind([*notes, (Kind.NOTHING_DRAWN, "")], file)
                return
        leaves = tuple(
            TrueLeaf(box_xyxy=box, disease=one_name(flags))
            for box, flags in zip(drawing.boxes, drawing.leaf_flags, strict=True)
        )
        known = coverage.of_photo(drawing, disease)
        notes += whole.notes_on(known, drawing, disease)
        photo = LabelledPhoto(
            path=path,
            name=name_from(self.root, annotation.photo),
            source=str(reading.source),
            size=drawing.size,
            group=str(path),
            leaves=leaves if known.boxes else (),
            has_boxes=known.boxes,
            has_outlines=known.outlines,
            has_lesions=known.lesions,
            disease=disease,
            split=self.splits[annotation.photo],
            unedited=annotation.unedited,
            masks=known.limit(drawing.masks),
            thumbnail=drawn.thumbnail,
        )
        reading.photos.append(with_photo_name_on_leaves(photo))
        reading.groups[path] = self.tables.groups.get(annotation.photo, [])
        reading.label_files[path] = file
        reading.problems += _one_of_each_kind(notes, file)


def _as_dead_leaf(drawn: DrawnPhoto, coverage: Coverage) -> Drawing | None:
    """In a mask with no leaf colour, one region is a dead leaf; several are lesions alone."""
    drawing = drawn.drawing
    if len(drawn.annotation.masks) != 1 or not coverage.outlines or drawing.outlined:
        return None
    dead = leaves_of_mask(drawing.masks.classes)
    is_whole = dead.masks.lesion_areas.sum() == drawing.masks.lesion_areas.sum()
    return (
        replace(dead, notes=drawing.notes + dead.notes)
        if len(dead.boxes) == 1 and is_whole
        else None
    )


def _one_of_each_kind(notes: Sequence[tuple[Kind, str]], file: Path) -> list[Problem]:
    details = defaultdict(list)
    for kind, detail in dict.fromkeys(notes):
        details[kind].append(detail)
    return [Problem(kind, file, "; ".join(found)) for kind, found in details.items()]


def _check_usable(reading: SetReport) -> None:
    """A few files may be left out. When most are, something is wrong with the whole set."""
    lost = sum(problem.kind.level is Level.LEFT_OUT for problem in reading.problems)
    is_labelled = any(
        photo.has_boxes or photo.has_lesions or photo.disease for photo in reading.photos
    )
    if lost > len(reading.photos):
        detail = f"{lost} of {lost + len(reading.photos)} labels are left out. Mend or remove them."
    elif reading.ambiguities or any(p.kind.level is Level.STOP for p in reading.problems):
        return
    elif not reading.photos:
        detail = f"no labels were found. {_LAYOUT}"
    elif not is_labelled:
        detail = "the labels hold no leaf, no lesion area and no disease name. Check --classes."
    else:
        return
    reading.problems.append(Problem(Kind.UNUSABLE_SET, reading.source, detail))
