"""Splits into train and val: the one that labels came with, or a seeded one that parts no group."""

import random
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path

from mm_leafdisease.errors import InputError
from mm_leafdisease.tool.imaging.find import absolute
from mm_leafdisease.tool.imaging.photo import photo_digest
from mm_leafdisease.tool.labels.checks.duplicates import find_duplicates, original_name
from mm_leafdisease.tool.labels.truth import LabelledPhoto, LabelSet, PackedMasks
from mm_leafdisease.tool.labels.vocabulary import split_in
from mm_leafdisease.tool.structures import HEALTHY

VAL_SHARE = 0.15
_Group = list[LabelledPhoto]


def settle_splits(photos: Sequence[LabelledPhoto]) -> list[LabelledPhoto]:
    """Keep a split only where it has both sides. With no val part, the test part is val."""

    def home(photo: LabelledPhoto) -> Path:
        source = absolute(Path(photo.source))
        return source.parent if split_in(source.name) else source

    parts = defaultdict(set)
    for photo in photos:
        parts[home(photo)].add(photo.split)

    def settled(photo: LabelledPhoto) -> str | None:
        found = parts[home(photo)]
        if "train" not in found or found.isdisjoint(("val", "test")):
            return None
        return "val" if photo.split == "test" and "val" not in found else photo.split or "train"

    return [replace(photo, split=settled(photo)) for photo in photos]


def split(
    labels: LabelSet,
    *,
    val_share: float = VAL_SHARE,
    seed: int = 0,
    trained_on: Collection[str] = (),
) -> tuple[LabelSet, LabelSet]:
    """(train, val), with about `val_share` of each set and disease held out.

    Photos that came split stay so. Of the rest, training keeps at least one group of each, and all
    whose labels are unedited. Photos whose digest is in `trained_on` stay in training too, if two
    groups of others remain.
    """
    if not 0 <= val_share < 1:
        raise InputError(f"The share to hold out is {val_share}. Give one from 0 to under 1.")
    free = labels.where(lambda photo: photo.split is None)
    unseen = _unseen(free, trained_on, least_groups=2)
    if 0 < len(unseen.photos) < len(free.photos):  # at least half of the new ones are trained on
        val_share = min(val_share * len(free.photos) / len(unseen.photos), 0.5)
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
    groups_out = {group[0].group for group in held_out}

    def side(photo: LabelledPhoto) -> str:
        return photo.split or ("val" if photo.group in groups_out else "train")

    val = labels.where(lambda photo: side(photo) == "val" and not photo.unedited)
    return labels.where(lambda photo: side(photo) == "train"), val


def folds(
    labels: LabelSet, k: int, seed: int = 0, trained_on: Collection[str] = ()
) -> list[tuple[LabelSet, LabelSet]]:
    """`k` pairs of (train, val), in which each photo, that may be scored is in val once."""
    strata = _strata(_unseen(labels, trained_on, least_groups=k), seed)
    groups = [group for stratum in strata for group in stratum]
    if not 2 <= k <= len(groups):
        raise InputError(
            f"{k} folds cannot be made from {len(groups)} independent photos or groups that "
            "can be scored on. "
            "Ask for at least 2 folds, and no more than there are groups."
        )
    parts: list[_Group] = [[] for _ in range(k)]
    for group in sorted(groups, key=len, reverse=True):
        min(parts, key=len).extend(group)
    return [_sides(labels, {photo.group for photo in part}) for part in parts]


def overlap(train: LabelSet, val: LabelSet) -> list[str]:
    """The names of the val photos that have a copy in train."""
    copied = {index for index, _ in find_duplicates(val.photos, train.photos)}
    originals = {name for photo in train.photos for name in original_name(photo)}
    return [
        photo.name
        for index, photo in enumerate(val.photos)
        if index in copied or not originals.isdisjoint(original_name(photo))
    ]


def _unseen(labels: LabelSet, trained_on: Collection[str], least_groups: int) -> LabelSet:
    """The photos that may be held out."""
    labels = labels.where(lambda photo: not photo.unedited)
    seen = {p.group for p in labels.photos if trained_on and photo_digest(p.path) in trained_on}
    unseen = labels.where(lambda photo: photo.group not in seen)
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
    val = labels.where(lambda photo: photo.group in val_groups and not photo.unedited)
    return labels.where(lambda photo: photo.group not in val_groups), val
