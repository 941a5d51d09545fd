"""Choosing a correction, by how it does on rated photos that it was not fitted on."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from mm_leafdisease.tool.adaptation.rules import Rules, root
from mm_leafdisease.tool.adaptation.samples import Sample, spread
from mm_leafdisease.tool.adaptation.weights import UNCORRECTED, Weights

# On its own crop, a network is replaced only by a rule that cuts the error to this share.
OWN_CROP_ERROR_RATIO = 0.45
MAX_FOLDS, MAX_FITTED = 60, 200


@dataclass(frozen=True, kw_only=True, eq=False)
class RatedSample:
    photo: str
    leaf: int | None
    sample: Sample
    rating_pct: float
    before_pct: float  # by the starting model


@dataclass(frozen=True, eq=False)
class Choice:
    weights: Weights | None  # None: the starting model did as well
    after_pct: NDArray  # of each rated sample, with its photo left out


def choose_correction(
    rated: Sequence[RatedSample],
    photos: Sequence[Sample],
    from_swatches: Weights | None,
    *,
    own_crop: bool,
) -> Choice:
    """The starting model, the swatches' rule or a fit to the ratings: the first unless outdone.

    `photos` are all of them, rated or not. On its `own_crop` the network is harder to outdo.
    """
    if own_crop and from_swatches is not None:
        from_swatches = np.array([max(from_swatches[0], 1), *from_swatches[1:]])
    if not rated:
        return Choice(from_swatches, np.array([]))
    ratings = np.array([each.rating_pct for each in rated])
    samples = [each.sample for each in rated]

    def error(choice: Choice) -> float:
        # Not squared, or one leaf that the network misreads would decide.
        return float(np.abs(root(choice.after_pct) - root(ratings)).sum())

    best = Choice(None, np.array([each.before_pct for each in rated]))
    if from_swatches is not None:
        by_swatches = np.array([sample.severity_pct(from_swatches) for sample in samples])
        best = min(Choice(from_swatches, by_swatches), best, key=error)
    if len(rated) < 2:
        return best
    folds = np.unique([each.photo for each in rated], return_inverse=True)[1]
    if not folds.any():  # one scan of many leaves: leave out each leaf instead
        folds = np.arange(len(rated))
    if folds.max() >= MAX_FOLDS:
        folds %= 10

    start = UNCORRECTED if best.weights is None else best.weights
    used = np.sort(spread(np.argsort(ratings), MAX_FITTED))
    rules = Rules(
        [samples[index] for index in used],
        ratings[used],
        photos,
        start=start,
        colours=from_swatches,
    )
    left_out = [rules.fit(np.flatnonzero(folds[used] != fold)) for fold in range(folds.max() + 1)]
    after = [each.severity_pct(left_out[fold]) for each, fold in zip(samples, folds, strict=True)]
    fitted = Choice(rules.fit(np.arange(len(used))), np.array(after))
    # The more ratings there are, the smaller the gain that can be told from luck.
    ratio = OWN_CROP_ERROR_RATIO ** min(1, 6 / len(rated)) if own_crop else 1
    return fitted if error(fitted) < ratio * error(best) else best
