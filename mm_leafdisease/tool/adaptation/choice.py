"""Choosing a correction, by how it does on rated photos that it was not fitted on."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from mm_leafdisease.tool.adaptation.samples import Sample
from mm_leafdisease.tool.adaptation.weights import UNCORRECTED, Weights, fit_ratings, root
from mm_leafdisease.tool.severity.agreement import agreement
from mm_leafdisease.utils.threads import map_in_threads

# A correction that sets the photos in another order than the network does has often learnt the
# rated leaves' own colours. It must then cut the squared error to this share.
DOUBTED_ERROR_RATIO = 0.2
SAME_ORDER_R = 0.96
MAX_FOLDS = 60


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
        return float(np.square(root(choice.after_pct) - root(ratings)).sum())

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

    def fit_without(fold: int) -> Weights:
        kept = np.flatnonzero(folds != fold)
        return fit_ratings([samples[index] for index in kept], ratings[kept], from_swatches)

    *left_out, on_all = map_in_threads(fit_without, [*range(folds.max() + 1), -1])
    start = UNCORRECTED if best.weights is None else best.weights

    def moved(share: float) -> Choice:
        after = [
            sample.severity_pct(start + share * (left_out[fold] - start))
            for sample, fold in zip(samples, folds, strict=True)
        ]
        return Choice(start + share * (on_all - start), np.array(after))

    # The more ratings there are, the smaller the gain that can be told from luck.
    doubted = own_crop or not _keeps_the_order(on_all, [*photos, *samples])
    ratio = DOUBTED_ERROR_RATIO ** min(1, 6 / len(rated)) if doubted else 1
    if error(fitted := moved(1)) < ratio * error(best):
        return fitted
    return best if own_crop else min(best, moved(0.5), key=error)  # half way risks little


def _keeps_the_order(weights: Weights, photos: Sequence[Sample]) -> bool:
    severities = [[photo.severity_pct(each) for photo in photos] for each in (UNCORRECTED, weights)]
    return (agreement(*root(np.array(severities))).r or 0) > SAME_ORDER_R
