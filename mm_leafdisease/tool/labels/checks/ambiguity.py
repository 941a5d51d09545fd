"""Guesses that could be wrong, each with the `--classes` entries that would settle it."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations
from pathlib import Path
from statistics import fmean, median

import numpy as np

from mm_leafdisease.tool.labels.checks.problems import Kind, Problem
from mm_leafdisease.tool.labels.classes import ClassMap
from mm_leafdisease.tool.labels.formats.annotation import MaskFile, ShapeType
from mm_leafdisease.tool.labels.raster.alignment import DrawnPhoto, mean_colours
from mm_leafdisease.tool.labels.raster.mask_pixels import FILLS_EDGE, SMEAR, UnknownValue
from mm_leafdisease.tool.labels.vocabulary import HEALTHY_WORDS, LEAF_WORDS, mentions, words
from mm_leafdisease.tool.structures import BACKGROUND, FIRST_LESION, IGNORE, LEAF
from mm_leafdisease.tool.tables.names import name_key, one_slip_apart

_MOST_VALUES = 12
# The share of a mask that its largest region must cover for us to suggest that it is a leaf.
_LEAF_ALONE, _LEAF_WITH_OTHERS = 0.08, 0.01


@dataclass(frozen=True)
class Ambiguity:
    problem: Problem
    entries: Sequence[tuple[str, str]]  # class and source: our best guess


@dataclass(eq=False)
class _Value:
    """An unknown value or colour, in all the masks of a layer."""

    layer: str  # empty where each photo has one mask
    uses: list[tuple[UnknownValue, Path]]
    masks: int

    @property
    def share(self) -> float:
        return sum(use.share for use, _ in self.uses) / self.masks

    def source(self, value: str = "") -> str:
        return ":".join(filter(None, [self.layer, value or self.uses[0][0].source]))

    def ambiguity(self, *entries: tuple[str, str]) -> Ambiguity:
        detail = f"{self.source()} covers {100 * self.share:.3g}% of all pixels"
        detail += f", in {len(self.uses)} of {self.masks} masks"
        return Ambiguity(Problem(Kind.UNKNOWN_COLOUR, self.uses[0][1], detail), entries)


def unknown_values(photos: Sequence[DrawnPhoto]) -> Iterator[Ambiguity]:
    """The mask values and colours that belong to no class."""
    marks: list[tuple[_Value, str, float, list[tuple[str, str]]]] = []
    for largest, *others in _values_by_layer(photos):
        fills_edge = fmean(use.edge_share for use, _ in largest.uses) > FILLS_EDGE
        values = [largest, *others]
        if fills_edge and not others:  # black on white
            backdrop = [("background", largest.source())]
            marks.append((largest, largest.source("0"), (1 - largest.share) / 2, backdrop))
            continue
        if others and sum(value.share for value in values) > 0.99:
            yield values.pop(0).ambiguity(("background", largest.source()))
        for value in values:
            source = value.source() if others or not value.layer else value.layer
            marks.append((value, source, median(use.region_share for use, _ in value.uses), []))
    marks.sort(key=lambda mark: (mentions(mark[0].layer, LEAF_WORDS), mark[2]), reverse=True)
    alone = len(marks) == 1 and not any(p.drawing.masks.lesion_areas.any() for p in photos)
    roles = []
    if marks and not any(photo.drawing.boxes for photo in photos):
        roles = ["leaf"] if marks[0][2] >= (_LEAF_ALONE if alone else _LEAF_WITH_OTHERS) else []
    lesions = len(marks) - len(roles)
    roles += ["lesion"] if lesions == 1 else [f"lesion{n + 1}" for n in range(lesions)]
    for role, (value, source, _, backdrop) in zip(roles, marks, strict=True):
        yield value.ambiguity(*backdrop, (role, source))


def _values_by_layer(photos: Sequence[DrawnPhoto]) -> Iterator[list[_Value]]:
    """Each layer's unknown values, the largest first. JPEG's versions of a colour are joined."""

    def layer_of(mask: MaskFile) -> str:
        return mask.layer if mask.layered else ""

    counts = Counter(layer_of(mask) for photo in photos for mask in photo.annotation.masks)
    layers: dict[str, dict[str, _Value]] = defaultdict(dict)
    for use, mask in sorted((u for p in photos for u in p.unknown), key=lambda u: u[0].smeared):
        layer = layer_of(mask)
        near = (key for key, other in layers[layer].items() if use.is_near(other.uses[0][0]))
        key = next(near, use.source) if use.smeared else use.source
        layers[layer].setdefault(key, _Value(layer, [], counts[layer])).uses.append(
            (use, mask.path)
        )
    for values in layers.values():
        yield sorted(values.values(), key=lambda value: -value.share)[:_MOST_VALUES]


def ambiguous_labels(photos: Sequence[DrawnPhoto], classes: ClassMap) -> Iterator[Ambiguity]:
    """The labels that were taken for lesions, and may be something else."""
    first: dict[int, DrawnPhoto] = {}
    forms = defaultdict(set)
    on_leaves: Counter[int] = Counter()
    off_leaves: Counter[int] = Counter()
    anywhere: Counter[int] = Counter()
    overlaps: Counter[frozenset[int]] = Counter()
    for photo in photos:
        drawn = [(classes.id_of_label(item.label), item.form) for item in photo.annotation.shapes]
        drawn += [(class_id, ShapeType.AREA) for ids in photo.ids_by_mask for class_id in ids]
        for class_id, form in drawn:
            first.setdefault(class_id, photo)
            forms[class_id].add(form)
        anywhere += photo.drawing.off_leaves
        overlaps += photo.drawing.overlaps
        if photo.drawing.boxes:
            on_leaves += photo.drawing.on_leaves
            off_leaves += photo.drawing.off_leaves
    lesions = (class_id for class_id in forms if FIRST_LESION <= class_id < IGNORE)
    diseases = {class_id for class_id in lesions if classes.is_disease(classes.name_of(class_id))}
    for class_id in sorted(classes.guessed & forms.keys()):
        label, is_mask = classes.name_of(class_id), bool(first[class_id].annotation.masks)
        if mentions(label, HEALTHY_WORDS):
            role, why = "leaf", "is not a lesion, but may be a whole leaf or only a part of one"
        elif {*words(label)[-1:]} & LEAF_WORDS or one_slip_apart(name_key(label), "leaf"):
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
        elif class_id in diseases:
            continue
        elif LEAF not in forms and is_mask and _is_largest(first[class_id], class_id):
            role, why = "leaf", "is the largest class, in a set where nothing is called leaf"
        else:
            is_extra = diseases or _looks_like_backdrop(first[class_id], class_id)
            role = "background" if is_extra else label
            why = _unknown(label)
        problem = Problem(Kind.AMBIGUOUS_LABEL, first[class_id].annotation.file, f"{label!r} {why}")
        yield Ambiguity(problem, [(role, label)] if label else [])


def _unknown(name: str) -> str:
    return f"is not known as a disease. If it is one, write {name}={name}"


def _is_largest(photo: DrawnPhoto, class_id: int) -> bool:
    areas = photo.drawing.masks.lesion_areas.sum(0)
    return bool(np.count_nonzero(areas) > 1 and FIRST_LESION + areas.argmax() == class_id)


def _looks_like_backdrop(photo: DrawnPhoto, class_id: int) -> bool:
    colours, _ = mean_colours(photo.drawing, photo.thumbnail)
    if not colours.keys() >= {BACKGROUND, LEAF, class_id}:
        return False
    return bool(np.linalg.norm(colours[class_id] - colours[BACKGROUND]) < SMEAR)


def ambiguous_flags(
    ticked: Sequence[tuple[Sequence[str], Path]], classes: ClassMap
) -> Iterator[Ambiguity]:
    """The ticked flags that may be a disease's name or a remark, from each file's or leaf's."""
    uses = defaultdict(list)
    for flags, file in ticked:
        for flag in flags:
            uses[name_key(flag)].append((flag, file, len(flags) == 1))
    for (flag, file, alone), *others in uses.values():
        if not classes.explains_flag(flag):
            # Diseases are ticked in place of one another, and remarks as well as them.
            is_name = len(uses) > 1 and alone and all(use[2] for use in others)
            problem = Problem(Kind.AMBIGUOUS_LABEL, file, f"the flag {flag!r} {_unknown(flag)}")
            yield Ambiguity(problem, [(flag if is_name else "ignore", flag)])


def likely_typos(uses: Mapping[str, Sequence[Path]]) -> Iterator[Problem]:
    """Pairs of names one slip apart, from the files that use each name."""
    for rare, common in combinations(sorted(uses, key=lambda name: len(uses[name])), 2):
        if one_slip_apart(name_key(rare), name_key(common)):
            detail = f"{rare!r} ({len(uses[rare])} photos) and {common!r} ({len(uses[common])})"
            yield Problem(Kind.TYPO, uses[rare][0], detail)
