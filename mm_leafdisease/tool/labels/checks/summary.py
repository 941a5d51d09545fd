"""What reading found, and the same in words."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from mm_leafdisease.tool.labels.checks.ambiguity import Ambiguity
from mm_leafdisease.tool.labels.checks.problems import Level, Problem, describe_problems
from mm_leafdisease.tool.labels.truth import LabelledPhoto, LabelSet, PackedMasks
from mm_leafdisease.tool.structures import HEALTHY_BELOW_PCT

_SEVERITY_BOUNDS = (HEALTHY_BELOW_PCT, 1, 5, 10, 25, 50)
_FILES_IN_BRIEF = 3


@dataclass(kw_only=True)
class SetReport:
    source: Path
    formats: list[str] = field(default_factory=list)
    photos: list[LabelledPhoto] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)
    ambiguities: list[Ambiguity] = field(default_factory=list)
    groups: dict[Path, list[str]] = field(default_factory=dict)  # the user's, by photo path
    left_unnamed: set[Path] = field(default_factory=set)  # by the user, so lesions do not name it
    label_files: dict[Path, Path] = field(default_factory=dict)  # by photo path


@dataclass(frozen=True, kw_only=True, eq=False)
class LabelReport:
    labels: LabelSet
    sets: tuple[SetReport, ...]
    problems: tuple[Problem, ...]
    suggested_option: str | None  # the --classes that settles every ambiguity, by our best guess

    def count(self, level: Level) -> int:
        return sum(problem.kind.level is level for problem in self.problems)


def describe_sets(report: LabelReport, *, brief: bool) -> Iterator[str]:
    for reading in report.sets:
        if reading.ambiguities:  # the counts would rest on the guess
            yield _opening(reading)
        elif reading.photos:
            yield _headline(reading)
            if not brief:
                yield from _details(reading.photos, report.labels.lesion_classes)


def describe_findings(
    report: LabelReport, levels: Iterable[Level], *, brief: bool
) -> Iterator[str]:
    levels = set(levels)
    problems = [problem for problem in report.problems if problem.kind.level in levels]
    yield from describe_problems(problems, most=_FILES_IN_BRIEF if brief else None)
    if report.suggested_option and Level.STOP in levels:
        yield (
            "Say what each is: leaf, background (a hole or a stalk), healthy (a vein), ignore, "
            "or a disease of any name."
        )
        yield f"If this guess is right, run again with {report.suggested_option}"


def _counted(count: int, one: str, many: str) -> str:
    return f"{count} {one if count == 1 else many}"


def _opening(reading: SetReport) -> str:
    photos = _counted(len(reading.photos), "photo", "photos")
    return f"{reading.source}: {photos} ({', '.join(reading.formats)})"


def _headline(reading: SetReport) -> str:
    photos = reading.photos
    counts = {
        "leaf boxes": sum(photo.has_boxes for photo in photos),
        "outlines": sum(photo.has_outlines for photo in photos),
        "lesion labels": sum(photo.has_lesions for photo in photos),
        "disease names": sum(
            bool(photo.disease) or any(leaf.disease for leaf in photo.leaves) for photo in photos
        ),
    }
    known = ", ".join(
        f"no {what}" if not count else what if count == len(photos) else f"{what} in {count}"
        for what, count in counts.items()
    )
    leaves = _counted(sum(len(photo.leaves) for photo in photos), "leaf", "leaves")
    return f"{_opening(reading)}{f', {leaves}' if counts['leaf boxes'] else ''}; {known}"


def _details(photos: Sequence[LabelledPhoto], lesion_classes: Sequence[str]) -> Iterator[str]:
    areas = np.array([PackedMasks.of(photo).lesion_areas.sum(0) for photo in photos])
    for name, column in zip(lesion_classes, areas.T, strict=False):
        if column.any():
            where = _counted(int(np.count_nonzero(column)), "photo", "photos")
            yield f"  Lesion class {name}: {column.sum():,} px in {where}"
    by_leaf = any(leaf.disease for photo in photos for leaf in photo.leaves)
    names = Counter(
        [leaf.disease for photo in photos for leaf in photo.leaves]
        if by_leaf
        else [photo.disease for photo in photos]
    )
    if any(names):
        listed = ", ".join(f"{name or '(no name)'} {count}" for name, count in names.most_common())
        yield f"  {'Leaves' if by_leaf else 'Photos'} by disease: {listed}"
    measured = [photo for photo in photos if photo.has_outlines and photo.has_lesions]
    severities = np.concatenate([[], *(PackedMasks.of(photo).severities_pct for photo in measured)])
    severities = severities[~np.isnan(severities)]
    if severities.size:
        low, median, high = np.percentile(severities, [0, 50, 100])
        yield (
            f"  Severity of {severities.size} leaves: {low:.2f}% to {high:.2f}%, "
            f"median {median:.2f}%, mean {severities.mean():.2f}%"
        )
        bounds = (0, *_SEVERITY_BOUNDS, 100)
        counts = np.histogram(severities, bounds)[0]
        for start, end, count in zip(bounds, bounds[1:], counts, strict=False):
            bar = "#" * int(np.ceil(40 * count / counts.max()))
            yield f"    {f'{start} to {end}%':>10} {count:6} {bar}".rstrip()
