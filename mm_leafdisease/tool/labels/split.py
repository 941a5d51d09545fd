"""Seeded splits that keep each group of photos on one side."""

import random
from collections import defaultdict
from collections.abc import Collection
from dataclasses import replace

from mm_leafdisease.errors import InputError
from mm_leafdisease.tool.imaging.photo import photo_digest
from mm_leafdisease.tool.labels.checks.duplicates import find_duplicates
from mm_leafdisease.tool.labels.truth import LabelledPhoto, LabelSet, PackedMasks
from mm_leafdisease.tool.structures import HEALTHY

_Group = list[LabelledPhoto]


def split(
    labels: LabelSet, *, val_share: float = 0.15, seed: int = 0, trained_on: Collection[str] = ()
) -> tuple[LabelSet, LabelSet]:
    """(train, val), with about `val_share` of each set and disease held out.

    Training keeps at least one group of each. Val is empty only if `val_share` is 0 or all the
    photos are one group. Photos whose digest is in `trained_on` stay in training, if two groups of
    others remain.
    """
    if not 0 <= val_share < 1:
        raise InputError(f"The share to hold out is {val_share}. Give one from 0 to under 1.")
    unseen = _unseen(labels, trained_on, least_groups=2)
    if len(unseen.photos) < len(labels.photos):  # at least half of the new ones must teach
        val_share = min(val_share * len(labels.photos) / len(unseen.photos), 0.5)
    strata = _strata(unseen, seed)
    held_out: list[_Group] = []
    due = 0.0
    for groups in strata:
        due += val_share * sum(map(len, groups))
        for group in groups[1:]:
            if len(group) <= 2 * due:
                held_out.append(group)
                due -= len(group)
    everything = [group for groups in strata for group in groups]
    if val_share and not held_out and len(everything) > 1:
        spare = [group for groups in strata for group in groups[1:]]
        held_out = [min(spare or everything, key=len)]
    return _sides(labels, {group[0].group for group in held_out})


def folds(
    labels: LabelSet, k: int, seed: int = 0, trained_on: Collection[str] = ()
) -> list[tuple[LabelSet, LabelSet]]:
    """`k` pairs of (train, val), in which each photo, bar the `trained_on`, is in val once."""
    strata = _strata(_unseen(labels, trained_on, least_groups=k), seed)
    groups = [group for stratum in strata for group in stratum]
    if not 2 <= k <= len(groups):
        raise InputError(
            f"{k} folds cannot be made from {len(groups)} independent photos or groups. "
            "Ask for at least 2 folds, and no more than there are groups."
        )
    parts: list[_Group] = [[] for _ in range(k)]
    for group in sorted(groups, key=len, reverse=True):
        min(parts, key=len).extend(group)
    return [_sides(labels, {photo.group for photo in part}) for part in parts]


def overlap(train: LabelSet, val: LabelSet) -> list[str]:
    """The names of the val photos that have a duplicate in train."""
    duplicated = {index for index, _ in find_duplicates(val.photos, train.photos)}
    return [val.photos[index].name for index in sorted(duplicated)]


def _unseen(labels: LabelSet, trained_on: Collection[str], least_groups: int) -> LabelSet:
    if not trained_on:
        return labels
    seen = {photo.group for photo in labels.photos if photo_digest(photo.path) in trained_on}
    unseen, _ = _sides(labels, seen)
    return unseen if len({photo.group for photo in unseen.photos}) >= least_groups else labels


def _strata(labels: LabelSet, seed: int) -> list[list[_Group]]:
    """The groups, shuffled within each set and disease."""
    groups = defaultdict(list)
    for photo in labels.photos:
        groups[photo.group].append(photo)
    strata = defaultdict(list)
    for group in groups.values():
        strata[group[0].source, _kind(group[0])].append(group)
    shuffler = random.Random(seed)
    for stratum in strata.values():
        shuffler.shuffle(stratum)
    # The healthy come last, so that a small hold-out is never theirs alone.
    return [strata[key] for key in sorted(strata, key=lambda key: key[1] in (False, HEALTHY))]


def _kind(photo: LabelledPhoto) -> str | bool:
    """Its disease, or with no name, whether it has lesions."""
    return photo.disease or (photo.has_lesions and bool(PackedMasks.of(photo).lesions_drawn))


def _sides(labels: LabelSet, val_groups: Collection[str]) -> tuple[LabelSet, LabelSet]:
    train = tuple(photo for photo in labels.photos if photo.group not in val_groups)
    val = tuple(photo for photo in labels.photos if photo.group in val_groups)
    return replace(labels, photos=train), replace(labels, photos=val)
