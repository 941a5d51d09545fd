"""Reading all the sets given, with everything that is wrong in them."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from scipy.cluster.hierarchy import DisjointSet

from mm_leafdisease.errors import InputError
from mm_leafdisease.tool.dataset_folder.index import read_dataset
from mm_leafdisease.tool.imaging.find import absolute
from mm_leafdisease.tool.labels.ambiguity import likely_typos
from mm_leafdisease.tool.labels.classes import ClassMap
from mm_leafdisease.tool.labels.diseases import DiseaseNames, name_conflicts, named_by_lesions
from mm_leafdisease.tool.labels.duplicates import find_twins
from mm_leafdisease.tool.labels.folder import LabelFolder
from mm_leafdisease.tool.labels.one_set import SetReading, read_set
from mm_leafdisease.tool.labels.packed import LEAF_STEP, PackedMasks
from mm_leafdisease.tool.labels.problems import Kind, Level, Problem
from mm_leafdisease.tool.labels.truth import LabelledPhoto, LabelSet
from mm_leafdisease.tool.own_output import is_dataset
from mm_leafdisease.tool.structures import FIRST_LESION
from mm_leafdisease.utils.progress import map_in_threads

_PREPARED = "a prepared dataset"


@dataclass(frozen=True, kw_only=True, eq=False)
class Survey:
    labels: LabelSet
    sets: tuple[SetReading, ...]
    problems: tuple[Problem, ...]
    suggested_option: str | None  # the --classes that would settle the doubts, if we guess right

    def count(self, level: Level) -> int:
        return sum(problem.kind.level is level for problem in self.problems)


def survey_labels(
    paths: Sequence[Path],
    classes: str | None = None,
    *,
    lesion_classes: Sequence[str] = (),
    diseases: Sequence[str] = (),
) -> Survey:
    """Read everything that can be read. Only a missing path or a bad option raises InputError."""
    class_map = ClassMap(classes, lesion_classes)
    sets = [_read(given, class_map) for given in _sets_given(paths)]
    doubts = [doubt for reading in sets for doubt in reading.doubts]
    problems = [problem for reading in sets for problem in reading.problems]
    problems += [doubt.problem for doubt in doubts]
    kept = _drop_unused_classes(sets, class_map, len(lesion_classes), problems)
    names = DiseaseNames([*kept, *diseases])
    for reading in sets:
        if len(kept) > 1 and reading.formats != [_PREPARED]:
            reading.photos = [
                photo if photo.path in reading.left_unnamed else named_by_lesions(photo, kept)
                for photo in reading.photos
            ]
        reading.photos = list(map(names.respelt, reading.photos))
    photos = [photo for reading in sets for photo in reading.photos]
    twins = find_twins(photos)
    problems += [Problem(Kind.TWINS, photos[i].path, f"like {photos[j].path}") for i, j in twins]
    problems += [problem for photo in photos for problem in name_conflicts(photo)]
    problems += likely_typos(_uses_of_names(sets, kept))
    groups = {path: own for reading in sets for path, own in reading.groups.items()}
    entries = [doubt.entry for doubt in doubts if doubt.entry]
    failed = {str(problem.path): str(problem) for problem in problems if problem.kind.is_failure}
    return Survey(
        labels=LabelSet(photos=_grouped(photos, twins, groups), lesion_classes=kept, failed=failed),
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
        sets[(place, True) if path.is_dir() else (place.parent, False)].append(path)
    return list(sets.values())


def _read(given: list[Path], classes: ClassMap) -> SetReading:
    if not is_dataset(given[0]):
        return read_set(LabelFolder(given), classes)
    reading = SetReading(source=given[0], formats=[_PREPARED])
    for split in read_dataset(given[0]).values():
        ids = np.arange(LEAF_STEP)
        ids[FIRST_LESION:][: len(split.lesion_classes)] = [
            classes.id_of_class(name) for name in split.lesion_classes
        ]
        packed = zip(split.photos, map_in_threads(PackedMasks.of, split.photos), strict=True)
        reading.photos += [replace(photo, masks=masks.recoded(ids)) for photo, masks in packed]
    return reading


def _drop_unused_classes(
    sets: Sequence[SetReading], classes: ClassMap, fixed: int, problems: list[Problem]
) -> tuple[str, ...]:
    """Renumber the masks without the classes that cover nothing, bar the first `fixed`."""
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
    asked_for = {classes.id_of_class(name) for name, _ in classes.pairs}
    problems += [
        Problem(Kind.UNUSED_CLASS, Path("--classes"), classes.lesion_classes[index])
        for index in np.flatnonzero(~used)
        if FIRST_LESION + index in asked_for
    ]
    return tuple(classes.lesion_classes[index] for index in np.flatnonzero(used))


def _uses_of_names(
    sets: Sequence[SetReading], lesion_classes: Sequence[str]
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
    twins: Sequence[tuple[int, int]],
    user_groups: dict[Path, list[str]],
) -> tuple[LabelledPhoto, ...]:
    """Join photos that are twins or share a group, and name each group for its first photo."""
    joined = DisjointSet(range(len(photos)))
    for i, j in twins:
        joined.merge(i, j)
    first_of: dict[str, int] = {}
    for index, photo in enumerate(photos):
        # Roboflow calls its augmented copies of a photo NAME.rf.HASH.
        origin = photo.path.name.split(".rf.")[:-1]
        for key in (photo.group, *origin, *user_groups.get(photo.path, ())):
            joined.merge(index, first_of.setdefault(key, index))
    names: dict[int, str] = {}
    return tuple(
        replace(photo, group=names.setdefault(joined[index], f"{photo.source}/{photo.name}"))
        for index, photo in enumerate(photos)
    )
