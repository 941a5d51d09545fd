"""What to tell the user of their ratings, and of how far the result can be believed."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from mm_leafdisease.tool.adaptation.samples import Sample
from mm_leafdisease.tool.adaptation.weights import Weights
from mm_leafdisease.tool.severity.agreement import Agreement

ENOUGH_RATINGS = 6
POOR_CCC = 0.8


def is_poor(after: Agreement, ratings_pct: Sequence[float]) -> bool:
    """Concordance alone would condemn close estimates of leaves that are all alike."""
    tolerated = max(2, 0.25 * sum(ratings_pct) / len(ratings_pct))
    return (after.ccc or 0) < POOR_CCC and (after.mae or 0) > tolerated


def notes_on_ratings(
    ratings_pct: Sequence[float], unrated_pct: Mapping[str, float]
) -> Iterator[str]:
    """`unrated_pct` holds the adapted severity of each photo that has no rating."""
    if len(ratings_pct) < ENOUGH_RATINGS:
        yield (
            f"Too few ratings to be sure of the result: {len(ratings_pct)}. "
            f"Rate at least {ENOUGH_RATINGS} leaves, from the healthiest to the sickest."
        )
    low, high = min(ratings_pct), max(ratings_pct)
    span = f"they run from {low:.3g} to {high:.3g}%"
    sickest = max(unrated_pct, key=unrated_pct.__getitem__, default=None)
    if sickest and _is_well_above(unrated_pct[sickest], high):
        yield (
            f"The ratings are too alike for these photos: {span}, and {sickest} reads "
            f"{unrated_pct[sickest]:.3g}%. Rate that one too."
        )
    elif not _is_well_above(high, low):
        yield f"The ratings are too alike: {span}. Add healthier and sicker leaves."


def _is_well_above(severity_pct: float, other_pct: float) -> bool:
    return severity_pct > 1.5 * other_pct + 2


def look_swapped(by_swatches: Weights, photos: Sequence[Sample]) -> bool:
    """Whether the network's healthy pixels have the more lesion-like colours."""
    rows = np.concatenate([photo.features for photo in photos])
    areas = np.concatenate([photo.areas for photo in photos])
    return bool(np.cov(rows[:, 0], rows[:, 1:] @ by_swatches[1:], aweights=areas)[0, 1] < 0)
