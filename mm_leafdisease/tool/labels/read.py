"""Reading all the sets of labels given, with everything that is wrong in them."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy.cluster.hierarchy import DisjointSet

from mm_leafdisease.errors import InputError
from mm_leafdisease.tool.dataset_folder.index import read_dataset
from mm_leafdisease.tool.imaging.find import absolute, is_photo
from mm_leafdisease.tool.labels.checks.ambiguity import likely_typos
from mm_leafdisease.tool.labels.checks.duplicates import find_duplicates, original_name
from mm_leafdisease.tool.labels.checks.problems import Kind, Level, Problem
from mm_leafdisease.tool.labels.checks.summary import (
    LabelReport,
    SetReport,
    describe_findings,
    describe_sets,
)
from mm_leafdisease.tool.labels.classes import ClassMap
from mm_leafdisease.tool.labels.diseases import DiseaseNames, name_conflicts, named_by_lesions
from mm_leafdisease.tool.labels.formats.pairing import LabelFolder, holds_masks, names_photos
from mm_leafdisease.tool.labels.read_set import read_set
from mm_leafdisease.tool.labels.split import settle_splits
from mm_leafdisease.tool.labels.truth import LEAF_STEP, LabelledPhoto, LabelSet, PackedMasks
from mm_leafdisease.tool.own_output import is_dataset
from mm_leafdisease.tool.structures import FIRST_LESION
from mm_leafdisease.tool.tables.names import name_key
from mm_leafdisease.utils.progress import console
from mm_leafdisease.utils.threads import map_in_threads

_PREPARED = "a prepared dataset"


def read_labels(
    paths: Sequence[Path],
    classes: str | None = None,
    *,
    lesion_classes: Sequence[str] = (),
    diseases: Sequence[str] = (),
) -> LabelSet:
    """Read sets of labels with all of `check`'s checks, and print a short summary.

    `lesion_classes` come first, in that order, so that ids line up with a model's, and `diseases`
    keep their spelling. A few files that cannot be used are left out; where going on would take a
    guess, InputError is raised.
    """
    report = inspect_labels(paths, classes, lesion_classes=lesion_classes, diseases=diseases)
    if report.count(Level.STOP):
        reasons = describe_findings(report, [Level.LEFT_OUT, Level.STOP], brief=True)
        raise InputError("\n".join(["The labels cannot be used as they are.", *reasons]))
    for line in (*describe_sets(report, brief=True), *describe_findings(report, Level, brief=True)):
        console.print(line)
    return report.labels


def inspect_labels(
    paths: Sequence[Path],
    classes: str | None = None,
    *,
    lesion_classes: Sequence[str] = (),
    diseases: Sequence[str] = (),
) -> LabelReport:
    """Read everything that can be read. Only a missing path or a bad option raises InputError."""
    class_map = ClassMap(classes, lesion_classes)
    class_map.add_diseases(diseases)
    sets = [_read(given, class_map) for given in _sets_given(paths)]
    ambiguities = [ambiguity for reading in sets for ambiguity in reading.ambiguities]
    problems = [problem for reading in sets for problem in reading.problems]
    problems += [ambiguity.problem for ambiguity in ambiguities]
    kept = _drop_unused_classes(sets, class_map, len(lesion_classes), problems)
    names = DiseaseNames([*kept, *diseases])
    for reading in sets:
        if len(kept) > 1 and reading.formats != [_PREPARED]:
            reading.photos = [
                photo if photo.path in reading.left_unnamed else named_by_lesions(photo, kept)
                for photo in reading.photos
            ]
        reading.photos = list(map(names.respelt, reading.photos))
    photos = settle_splits([photo for reading in sets for photo in reading.photos])
    duplicates = find_duplicates(photos)
    problems += [
        Problem(Kind.DUPLICATES, photos[i].path, f"like {photos[j].path}") for i, j in duplicates
    ]
    problems += [problem for photo in photos for problem in name_conflicts(photo)]
    problems += likely_typos(_uses_of_names(sets, kept))
    groups = {path: own for reading in sets for path, own in reading.groups.items()}
    grouped = _grouped(photos, duplicates, groups)
    trained = {photo.group for photo in grouped if photo.split == "train"}
    problems += [
        Problem(Kind.LEAK, p.path) for p in grouped if p.split == "val" and p.group in trained
    ]
    entries = [entry for ambiguity in ambiguities for entry in ambiguity.entries]
    failed = {str(problem.path): str(problem) for problem in problems if problem.kind.is_failure}
    return LabelReport(
        labels=LabelSet(photos=grouped, lesion_classes=kept, failed=failed),
        sets=tuple(sets),
        problems=tuple(problems),
        suggested_option=class_map.option_with(entries) if entries else None,
    )


def _sets_given(paths: Sequence[Path]) -> list[list[Path]]:
    """Each folder is a set, and so are the files of one folder, as from `labels/*.json`."""
    if not paths:
        raise InputError("No labels were given. Name a folder or a file of labels.")
    sets = defaultdict(list)
    unique = {absolute(Path(path)): Path(path) for path in paths}
    for place, path in unique.items():
        if outer := next((unique[parent] for parent in place.parents if parent in unique), None):
            raise InputError(f"{path} lies inside {outer}, so it would count twice. Give only one.")
        sets[
            place if path.is_dir() and not _is_part_of_set(path) else place.parent, path.is_dir()
        ].append(path)
    return list(sets.values())


def _is_part_of_set(folder: Path) -> bool:
    """Whether it holds only photos or only masks, as each of `images leaf_masks lesion_masks`."""
    only_images = all(map(is_photo, folder.glob("[!.]*")))
    return only_images and (names_photos(folder) or holds_masks(folder))


def _read(given: list[Path], classes: ClassMap) -> SetReport:
    if not is_dataset(given[0]):
        return read_set(LabelFolder(given), classes)
    reading = SetReport(source=given[0], formats=[_PREPARED])
    for split in read_dataset(given[0]).values():
        ids = np.arange(LEAF_STEP)
        ids[FIRST_LESION:][: len(split.lesion_classes)] = [
            classes.id_of_class(name) for name in split.lesion_classes
        ]
        packed = zip(split.photos, map_in_threads(PackedMasks.of, split.photos), strict=True)
        reading.photos += [replace(photo, masks=masks.recoded(ids)) for photo, masks in packed]
    return reading


def _drop_unused_classes(
    sets: Sequence[SetReport], classes: ClassMap, fixed: int, problems: list[Problem]
) -> tuple[str, ...]:
    """Renumber the masks without the classes that cover nothing, except the first `fixed`."""
    used = np.arange(len(classes.lesion_classes)) < fixed
    for reading in sets:
        for photo in reading.photos:
            used[PackedMasks.of(photo).lesions_drawn] = True
    if not (used.size and used.all()):
        ids = np.arange(LEAF_STEP)
        ids[FIRST_LESION:][: len(used)] = FIRST_LESION + used.cumsum() - 1
        for reading in sets:
            reading.photos = [
                replace(
                    photo,
                    masks=PackedMasks.of(photo).recoded(ids),
                    has_lesions=photo.has_lesions and bool(used.any()),
                )
                for photo in reading.photos
            ]
    photos = [photo for reading in sets for photo in reading.photos]
    names = LabelSet(photos=tuple(photos), lesion_classes=()).diseases
    asked_for = {name_key(name) for name, _ in classes.pairs} - {*map(name_key, names)}
    unused = (classes.lesion_classes[index] for index in np.flatnonzero(~used))
    problems += [
        Problem(Kind.UNUSED_CLASS, Path("--classes"), name)
        for name in unused
        if name_key(name) in asked_for
    ]
    return tuple(classes.lesion_classes[index] for index in np.flatnonzero(used))


def _uses_of_names(
    sets: Sequence[SetReport], lesion_classes: Sequence[str]
) -> dict[str, list[Path]]:
    uses = defaultdict(list)
    for reading in sets:
        for photo in reading.photos:
            names = [lesion_classes[index] for index in PackedMasks.of(photo).lesions_drawn]
            names += filter(None, [photo.disease, *(leaf.disease for leaf in photo.leaves)])
            for name in dict.fromkeys(names):
                uses[name].append(reading.label_files.get(photo.path, photo.path))
    return uses


def _grouped(
    photos: Sequence[LabelledPhoto],
    duplicates: Sequence[tuple[int, int]],
    user_groups: dict[Path, list[str]],
) -> tuple[LabelledPhoto, ...]:
    """Join photos that are duplicates or share a group, and name each group for its first photo."""
    joined = DisjointSet(range(len(photos)))
    for i, j in duplicates:
        joined.merge(i, j)
    first_of: dict[str, int] = {}
    for index, photo in enumerate(photos):
        for key in (photo.group, *original_name(photo), *user_groups.get(photo.path, ())):
            joined.merge(index, first_of.setdefault(key, index))
    names: dict[int, str] = {}
    return tuple(
        replace(photo, group=names.setdefault(joined[index], f"{photo.source}/{photo.name}"))
        for index, photo in enumerate(photos)
    )
