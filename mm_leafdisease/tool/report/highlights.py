"""Which leaves the report shows, and which it suggests labelling next."""

import random
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from heapq import nlargest
from itertools import groupby, zip_longest

from mm_leafdisease.tool.results.journal import JournalEntry
from mm_leafdisease.tool.results.tables import flags_of
from mm_leafdisease.tool.structures import Flag

MOST_PICTURES = 400
_EXTREME, _LABEL_NEXT = 30, 10
# Weights. Labels do not cure a bad photo.
_CURED_BY_LABELS = {Flag.UNFAMILIAR: 1.0, Flag.NAME_CONFLICT: 0.5, Flag.TOUCHING: 0.25}


@dataclass(frozen=True, slots=True, eq=False)
class ListedLeaf:
    photo: str
    number: int
    severity_pct: float | None
    grade: int | None
    lesion_count: int | None
    disease: str | None
    flags: list[str]
    uncertainty: float | None
    entry: JournalEntry

    @property
    def worth_labelling(self) -> float:
        # All of a speck may be uncertain, and labelling it would still help little.
        size = 1 if self.severity_pct is None else min(self.severity_pct, 1)
        flagged = sum(weight for flag, weight in _CURED_BY_LABELS.items() if flag in self.flags)
        return (self.uncertainty or 0) * size + flagged


def leaves_of(entry: JournalEntry) -> Iterator[ListedLeaf]:
    measured = entry.read()
    for row in measured.leaves:
        yield ListedLeaf(
            photo=measured.photo,
            number=row["leaf"],
            severity_pct=row["severity_pct"],
            grade=row.get("grade"),
            lesion_count=row["lesion_count"],
            disease=row["disease"],
            flags=flags_of(row),
            uncertainty=row["uncertainty"],
            entry=entry,
        )


def to_label_next(leaves: Iterable[ListedLeaf]) -> list[ListedLeaf]:
    """The leaf that is most worth labelling in each of the photos most worth it."""
    best = (
        max(group, key=lambda leaf: leaf.worth_labelling)
        for _, group in groupby(leaves, key=lambda leaf: leaf.photo)
    )
    ranked = nlargest(_LABEL_NEXT, best, key=lambda leaf: leaf.worth_labelling)
    return [leaf for leaf in ranked if leaf.worth_labelling > 0]


def worth_a_look(
    leaves: Sequence[ListedLeaf], label_next: Sequence[ListedLeaf]
) -> Sequence[ListedLeaf]:
    """Taken in turn from each kind, so that a full page still shows some of every kind."""
    if len(leaves) <= MOST_PICTURES:
        return leaves
    shuffled = random.Random(0).sample(leaves, len(leaves))
    measured = [leaf for leaf in leaves if leaf.severity_pct is not None]
    measured.sort(key=lambda leaf: leaf.severity_pct or 0)
    flagged = [[leaf for leaf in shuffled if flag in leaf.flags] for flag in Flag]
    kinds = [label_next, measured[::-1][:_EXTREME], measured[:_EXTREME], shuffled, *flagged]
    return _in_turn(kinds)[:MOST_PICTURES]


def _in_turn(kinds: Iterable[Sequence[ListedLeaf]]) -> list[ListedLeaf]:
    return list(dict.fromkeys(leaf for turn in zip_longest(*kinds) for leaf in turn if leaf))
