"""Guesses that could be wrong, each with the `--classes` entry that would settle it."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations
from pathlib import Path

from mm_leafdisease.tool.labels.checks.problems import Kind, Problem
from mm_leafdisease.tool.labels.classes import ClassMap
from mm_leafdisease.tool.labels.formats.annotation import ShapeType
from mm_leafdisease.tool.labels.formats.pairing import words
from mm_leafdisease.tool.labels.raster.alignment import DrawnPhoto
from mm_leafdisease.tool.labels.raster.mask_pixels import UnknownValue
from mm_leafdisease.tool.structures import LEAF
from mm_leafdisease.tool.tables.names import name_key, one_slip_apart

_HEALTHY_WORDS = {"healthy", "health", "normal", "sound", "健康"}
_LEAF_WORDS = {"leaf", "leaves", "leafs", "leaflet", "blade", "foliage"}
_LEAF_WORDS |= {"feuille", "hoja", "folha", "blatt", "foglia", "叶", "叶片", "叶子"}
_MOST_VALUES = 12


@dataclass(frozen=True)
class Ambiguity:
    problem: Problem
    entry: tuple[str, str] | None  # class and source: our best guess


def unknown_values(photos: Sequence[DrawnPhoto]) -> Iterator[Ambiguity]:
    """The mask colours that belong to no class, the largest first."""
    found: dict[str, list[tuple[UnknownValue, Path]]] = defaultdict(list)
    seen = [(value, photo.annotation.file) for photo in photos for value in photo.unknown]
    for value, file in sorted(seen, key=lambda item: item[0].smeared):
        near = (source for source, [(other, _), *_] in found.items() if value.is_near(other))
        found[next(near, value.source) if value.smeared else value.source].append((value, file))
    shares = {key: sum(value.share for value, _ in found[key]) / len(photos) for key in found}
    ranked = sorted(shares, key=lambda source: -shares[source])[:_MOST_VALUES]
    roles = ["leaf"] if not any(photo.drawing.boxes for photo in photos) else []
    # When next to nothing is black, the backdrop is the colour that is left over.
    if roles and len(ranked) > 1 and sum(shares.values()) > 0.99:
        roles.insert(0, "background")
    lesions = len(ranked) - len(roles)
    roles += ["lesion"] if lesions == 1 else [f"lesion{n + 1}" for n in range(lesions)]
    for role, source in zip(roles, ranked, strict=False):
        detail = f"{source} covers {100 * shares[source]:.3g}% of all pixels"
        detail += f", in {len(found[source])} of {len(photos)} masks"
        yield Ambiguity(Problem(Kind.UNKNOWN_COLOUR, found[source][0][1], detail), (role, source))


def ambiguous_labels(photos: Sequence[DrawnPhoto], classes: ClassMap) -> Iterator[Ambiguity]:
    """The labels that were taken for lesions, and may be something else."""
    first_file: dict[int, Path] = {}
    forms = defaultdict(set)
    for photo in photos:
        for shape in photo.annotation.shapes:
            first_file.setdefault(classes.id_of_label(shape.label), photo.annotation.file)
            forms[classes.id_of_label(shape.label)].add(shape.form)
    on_leaves: Counter[int] = Counter()
    off_leaves: Counter[int] = Counter()
    anywhere: Counter[int] = Counter()
    overlaps: Counter[frozenset[int]] = Counter()
    for photo in photos:
        anywhere += photo.drawing.off_leaves
        overlaps += photo.drawing.overlaps
        if photo.drawing.boxes:
            on_leaves += photo.drawing.on_leaves
            off_leaves += photo.drawing.off_leaves
    for class_id in sorted(classes.guessed & forms.keys()):
        label = classes.name_of(class_id)
        parts = words(label)
        if not _HEALTHY_WORDS.isdisjoint(parts):
            role, why = "leaf", "is not a lesion, but may be a whole leaf or only a part of one"
        elif {*parts[-1:]} & _LEAF_WORDS or one_slip_apart(name_key(label), "leaf"):
            role, why = "leaf", "looks like another word for leaf"
        elif off_leaves[class_id] > on_leaves[class_id]:
            share = off_leaves[class_id] / (off_leaves[class_id] + on_leaves[class_id])
            role, why = "background", f"lies {share:.0%} outside the leaves"
        elif LEAF in forms and anywhere[class_id] and not on_leaves[class_id]:
            role, why = "background", "is never on a leaf"
        elif LEAF not in forms and any(
            anywhere[class_id] > area and overlaps[frozenset((class_id, other))] > area / 2
            for other, area in anywhere.items()
        ):
            role, why = "leaf", "has other labels inside it, in a set where nothing is called leaf"
        elif LEAF not in forms and forms[class_id] <= {ShapeType.BOX, ShapeType.RECTANGLE}:
            role, why = "leaf", "has only boxes, in a set where nothing is called leaf"
        elif re.fullmatch(r"\d*", label):
            role = "lesion" if LEAF in forms or class_id != min(forms) else "leaf"
            why = "does not say what it is"
        else:
            continue
        problem = Problem(Kind.AMBIGUOUS_LABEL, first_file[class_id], f"{label!r} {why}")
        yield Ambiguity(problem, (role, label) if label else None)


def likely_typos(uses: Mapping[str, Sequence[Path]]) -> Iterator[Problem]:
    """Pairs of names one slip apart, from the files that use each name."""
    for rare, common in combinations(sorted(uses, key=lambda name: len(uses[name])), 2):
        if one_slip_apart(name_key(rare), name_key(common)):
            detail = f"{rare!r} ({len(uses[rare])} photos) and {common!r} ({len(uses[common])})"
            yield Problem(Kind.TYPO, uses[rare][0], detail)
