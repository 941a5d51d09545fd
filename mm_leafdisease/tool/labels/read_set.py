"""Reading one set of labels, and deciding what the set as a whole knows."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from mm_leafdisease.tool.imaging.find import name_from
from mm_leafdisease.tool.labels.checks.ambiguity import ambiguous_labels, unknown_values
from mm_leafdisease.tool.labels.checks.problems import Kind, Level, Problem
from mm_leafdisease.tool.labels.checks.summary import SetReport
from mm_leafdisease.tool.labels.classes import ClassMap
from mm_leafdisease.tool.labels.coverage import Coverage
from mm_leafdisease.tool.labels.diseases import DiseaseNames, with_photo_name_on_leaves
from mm_leafdisease.tool.labels.formats.annotation import Annotation, Format
from mm_leafdisease.tool.labels.formats.discovery import find_annotations, reporting
from mm_leafdisease.tool.labels.formats.pairing import LabelFolder
from mm_leafdisease.tool.labels.photo_tables import PhotoTables, read_photo_tables
from mm_leafdisease.tool.labels.raster.alignment import DrawnPhoto, draw_photo
from mm_leafdisease.tool.labels.raster.drawing import leaves_of_mask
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
    annotations = find_annotations(folder, reading.problems)
    tables = read_photo_tables(folder, annotations, reading.problems)
    for label in sorted({shape.label for item in annotations for shape in item.shapes}):
        classes.id_of_label(label)  # in sorted order here, since threads would make it vary
    by_format = defaultdict(list)
    for photo in _draw_all(annotations, classes, reading):
        by_format[photo.annotation.format].append(photo)
    names = DiseaseNames(classes.lesion_classes)
    for label_format, photos in by_format.items():
        reading.formats.append(label_format)
        reading.ambiguities += [*unknown_values(photos), *ambiguous_labels(photos, classes)]
        coverage = Coverage.of_set([photo.drawing for photo in photos])
        for photo in photos:
            _add(reading, photo, coverage, tables, names, folder.root)
        if coverage.lesions:
            reading.problems += _folders_without_lesions(photos)
        drawn = {FIRST_LESION + n for photo in photos for n in photo.drawing.masks.lesions_drawn}
        if not coverage.boxes and (guessed := sorted(drawn & classes.guessed)):
            labels = ", ".join(map(classes.name_of, guessed))
            reading.problems.append(Problem(Kind.ONLY_LESIONS, reading.source, labels))
    _check_usable(reading)
    return reading


def _draw_all(
    annotations: Sequence[Annotation], classes: ClassMap, reading: SetReport
) -> list[DrawnPhoto]:
    def attempt(annotation: Annotation) -> DrawnPhoto | Problem:
        if "__ignore__" in annotation.flags:
            return Problem(Kind.FLAGGED_IGNORE, annotation.file)
        failures: list[Problem] = []
        with reporting(annotation.file, failures):
            return draw_photo(annotation, classes)
        return failures[0]

    bar = progress_bar()
    bar.live.transient = True
    bar.disable = not bar.console.is_terminal
    with bar:
        outcomes = map_in_threads(attempt, annotations)
        done = list(bar.track(outcomes, len(annotations), description="Reading labels"))
    reading.problems += [outcome for outcome in done if isinstance(outcome, Problem)]
    return [outcome for outcome in done if isinstance(outcome, DrawnPhoto)]


def _add(
    reading: SetReport,
    drawn: DrawnPhoto,
    coverage: Coverage,
    tables: PhotoTables,
    names: DiseaseNames,
    root: Path,
) -> None:
    annotation, drawing, path = drawn.annotation, drawn.drawing, drawn.path
    if annotation.format is Format.MASKS and coverage.outlines and not drawing.outlined:
        # With no leaf colour, one region is a dead leaf; several are lesions with no outline.
        dead = leaves_of_mask(drawing.masks.classes)
        if (
            len(dead.boxes) == 1
            and dead.masks.lesion_areas.sum() == drawing.masks.lesion_areas.sum()
        ):
            drawing = replace(dead, notes=drawing.notes + dead.notes)
    notes = list(drawing.notes)

    def one_name(given: Sequence[str]) -> str | None:
        found = names.distinct(given)
        if len(found) > 1:
            notes.append((Kind.SEVERAL_NAMES, " and ".join(found)))
            reading.left_unnamed.add(path)
        return found[0] if len(found) == 1 else None

    disease = one_name(tables.diseases.get(annotation.photo) or annotation.flags)
    if disease is None and annotation.photo in tables.diseases:
        reading.left_unnamed.add(path)
    leaves = tuple(
        TrueLeaf(box_xyxy=box, disease=one_name(flags))
        for box, flags in zip(drawing.boxes, drawing.leaf_flags, strict=True)
    )
    notes += coverage.notes_on(drawing, disease)
    known = coverage.of_photo(drawing, disease)
    photo = LabelledPhoto(
        path=path,
        name=name_from(root, annotation.photo),
        source=str(reading.source),
        size=drawing.size,
        group=str(path),
        leaves=leaves if known.boxes else (),
        has_boxes=known.boxes,
        has_outlines=known.outlines,
        has_lesions=known.lesions,
        disease=disease,
        masks=known.limit(drawing.masks),
        thumbnail=drawn.thumbnail,
    )
    reading.photos.append(with_photo_name_on_leaves(photo))
    reading.groups[path] = tables.groups.get(annotation.photo, [])
    # One COCO file labels many photos, so the photo is the better address.
    reading.label_files[path] = path if annotation.format is Format.COCO else annotation.file
    reading.problems += _one_of_each_kind(notes, reading.label_files[path])


def _one_of_each_kind(notes: Sequence[tuple[Kind, str]], file: Path) -> list[Problem]:
    details = defaultdict(list)
    for kind, detail in dict.fromkeys(notes):
        details[kind].append(detail)
    return [Problem(kind, file, "; ".join(found)) for kind, found in details.items()]


def _folders_without_lesions(photos: Sequence[DrawnPhoto]) -> list[Problem]:
    folders = {photo.annotation.file.parent for photo in photos}
    folders -= {p.annotation.file.parent for p in photos if p.drawing.masks.lesion_areas.any()}
    return [Problem(Kind.ALL_HEALTHY, folder) for folder in sorted(folders)]


def _check_usable(reading: SetReport) -> None:
    """A few files may be left out. When most are, something is wrong with the whole set."""
    lost = sum(problem.kind.level is Level.LEFT_OUT for problem in reading.problems)
    is_labelled = any(
        photo.has_boxes or photo.has_lesions or photo.disease for photo in reading.photos
    )
    if lost > len(reading.photos):
        detail = f"{lost} of {lost + len(reading.photos)} labels are left out. Mend or remove them."
    elif not reading.photos:
        detail = f"no labels were found. {_LAYOUT}"
    elif not is_labelled and not reading.ambiguities:
        detail = "the labels hold no leaf, no lesion area and no disease name. Check --classes."
    else:
        return
    reading.problems.append(Problem(Kind.UNUSABLE_SET, reading.source, detail))
