"""A correction's five weights (of the logit, L*, a*, b* and a constant), and those of swatches."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import KDTree
from scipy.special import expit

from mm_leafdisease.errors import InputError
from mm_leafdisease.tool.adaptation.samples import Sample
from mm_leafdisease.tool.cascade.stage import Floats

Weights = NDArray[np.float64]

UNCORRECTED: Weights = np.array([1.0, 0, 0, 0, 0])
RIDGE = 1e-3
MAX_SWATCH_OVERLAP = 0.3
SWATCH_REACH = 1.5  # in features: a colour difference of 15
SURE_LOGIT = 2


def fit_swatches(healthy: Floats, diseased: Floats, photos: Sequence[Sample] = ()) -> Weights:
    """Colour decides as far as it tells the swatches apart, and the network does the rest.

    Colours of the `photos` that are like no swatch are taken from the network, where it is sure.
    """
    rows = np.concatenate([healthy, diseased])
    labels = np.arange(len(rows)) >= len(healthy)
    shares = np.where(labels, 0.5 / len(diseased), 0.5 / len(healthy))
    weights = _colour_rule(rows, labels, shares)
    overlap = shares[(rows @ weights > 0) != labels].sum()
    if overlap > MAX_SWATCH_OVERLAP:
        raise InputError(
            f"Colour does not tell the leaf and lesion swatches apart: {overlap:.0%} of their "
            "pixels look like the other kind. Cut each from one kind of tissue alone."
        )
    if photos:
        others = np.concatenate([photo.features for photo in photos])
        areas = np.concatenate([photo.areas for photo in photos]) / (100 * len(photos))
        # The 30th nearest, so that a few stray pixels of a swatch do not speak for a colour.
        distances = KDTree(rows[:, 1:4]).query(
            others[:, 1:4], k=[30], distance_upper_bound=SWATCH_REACH
        )[0]
        unlike = np.isinf(distances[:, 0]) & (np.abs(others[:, 0]) > SURE_LOGIT)
        weights = _colour_rule(
            np.concatenate([rows, others[unlike]]),
            np.concatenate([labels, others[unlike, 0] > 0]),
            np.concatenate([shares, 2 * areas[unlike]]),
        )
    weights[0] = 0.12 + 10 * overlap
    return weights


def _colour_rule(rows: Floats, labels: NDArray[np.bool_], shares: NDArray) -> Weights:
    """Logistic regression on every feature but the network's logit, by Newton's method."""
    colours = rows[:, 1:].astype(float)
    weights, penalty = np.zeros(4), np.diag([RIDGE, RIDGE, RIDGE, 1e-6])
    for _ in range(15):
        probs = expit(colours @ weights)
        curvature = colours.T * (shares * probs * (1 - probs)) @ colours + penalty
        gradient = colours.T @ (shares * (probs - labels)) + penalty @ weights
        weights -= np.linalg.solve(curvature, gradient)
    return np.array([0, *weights])
