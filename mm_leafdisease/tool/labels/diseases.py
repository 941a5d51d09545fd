"""Naming the disease of each photo and leaf."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from mm_leafdisease.tool.labels.checks.problems import Kind, Problem
from mm_leafdisease.tool.labels.truth import LabelledPhoto, PackedMasks
from mm_leafdisease.tool.labels.vocabulary import LESION_WORDS
from mm_leafdisease.tool.structures import HEALTHY, HEALTHY_BELOW_PCT
from mm_leafdisease.tool.tables.names import folded, name_key


class DiseaseNames:
    """One spelling for each disease: the last that is `known`, or else the first, in lower case."""

    def __init__(self, known: Iterable[str]) -> None:
        self._spellings = {name_key(name): name for name in known}

    def spelt(self, name: str | None) -> str | None:
        return name and self._spellings.setdefault(name_key(name), folded(name))

    def respelt(self, photo: LabelledPhoto) -> LabelledPhoto:
        leaves = tuple(replace(leaf, disease=self.spelt(leaf.disease)) for leaf in photo.leaves)
        return replace(photo, leaves=leaves, disease=self.spelt(photo.disease))

    def distinct(self, names: Iterable[str | None]) -> list[str]:
        return sorted(set(filter(None, map(self.spelt, names))))


def with_photo_name_on_leaves(photo: LabelledPhoto) -> LabelledPhoto:
    """A photo's disease is its only leaf's. Among several leaves, only `healthy` holds for all."""
    if photo.disease is None or (len(photo.leaves) > 1 and photo.disease != HEALTHY):
        return photo
    leaves = (replace(leaf, disease=leaf.disease or photo.disease) for leaf in photo.leaves)
    return replace(photo, leaves=tuple(leaves))


def named_by_lesions(photo: LabelledPhoto, lesion_classes: Sequence[str]) -> LabelledPhoto:
    """Name what has no name yet for its largest lesion class, or `healthy`."""
    if not photo.has_lesions or (photo.has_outlines and not photo.leaves):
        return photo

    def name(areas: NDArray, severity_pct: float) -> str | None:
        if np.isnan(severity_pct):
            return None
        if severity_pct < HEALTHY_BELOW_PCT:
            return HEALTHY
        largest = lesion_classes[int(areas.argmax())]
        return None if name_key(largest) in LESION_WORDS else largest

    masks = PackedMasks.of(photo)
    if not photo.has_outlines:
        areas = masks.lesion_areas.sum(0)
        own = photo.leaves[0].disease if len(photo.leaves) == 1 else None
        disease = photo.disease or own or name(areas, 100.0 * areas.any())
        return with_photo_name_on_leaves(replace(photo, disease=disease))
    measures = zip(photo.leaves, masks.lesion_areas[1:], masks.severities_pct, strict=False)
    leaves = tuple(replace(leaf, disease=leaf.disease or name(a, pct)) for leaf, a, pct in measures)
    only = leaves[0].disease if len(leaves) == 1 else None
    return replace(photo, leaves=leaves, disease=photo.disease or only)


def name_conflicts(photo: LabelledPhoto) -> Iterator[Problem]:
    if not (photo.has_lesions and photo.has_outlines):
        return
    for leaf, severity in zip(photo.leaves, PackedMasks.of(photo).severities_pct, strict=False):
        if leaf.disease and (
            severity >= HEALTHY_BELOW_PCT if leaf.disease == HEALTHY else severity == 0
        ):
            detail = f"named {leaf.disease}, with a severity of {severity:.2g}%"
            yield Problem(Kind.NAME_CONFLICT, photo.path, detail)
