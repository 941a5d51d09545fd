"""Fitting a correction's five weights: of the network's logit, L*, a*, b* and a constant."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.spatial import KDTree
from scipy.special import expit

from mm_leafdisease.errors import InputError
from mm_leafdisease.tool.adaptation.samples import Sample
from mm_leafdisease.tool.cascade.stage import Floats

Weights = NDArray[np.float64]

UNCORRECTED: Weights = np.array([1.0, 0, 0, 0, 0])
# The weights of L*, a* and b* to start from: most lesions are less green than their leaf.
LESS_GREEN = np.array([0, 3.5, 0.6])
RIDGE = 1e-3
# The prior's standard deviations: of a colour's weight, and of the threshold, in logits.
COLOUR_SD, THRESHOLD_SD = 0.3, 4.0
RATING_SD = 0.07  # the least error that ratings are taken to have, in √percent
STEEPNESS = 6.0  # of the sigmoid that stands in for counting pixels
MAX_SWATCH_OVERLAP = 0.3
SWATCH_REACH = 1.5  # in features: a colour difference of 15
SURE_LOGIT = 2


def root(severity_pct: NDArray) -> NDArray:
    """The scale on which errors are compared: raters err more on sicker leaves."""
    return np.sqrt(severity_pct + 0.05)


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


def fit_ratings(
    samples: Sequence[Sample], severities_pct: NDArray, colours: Weights | None
) -> Weights:
    """The most probable weights, under a prior that keeps them between the network and `colours`.

    Ratings say how much is diseased but not where, so each step away from the network costs.
    The ratings' own error is integrated out: the more they scatter, the less they move the weights.
    `colours` is by default the greenness at which the leaves have their rated area in total.
    """
    binned = [sample.binned for sample in samples]
    rows = np.concatenate([sample.features for sample in binned])
    areas = np.concatenate([sample.areas for sample in binned])
    counts = [len(sample.areas) for sample in binned]
    firsts = np.cumsum([0, *counts[:-1]])
    if colours is None:
        healthy = np.clip(1 - severities_pct.sum() / areas.sum(), 0, 1)
        limit = np.quantile(
            rows[:, 1:4] @ LESS_GREEN, healthy, weights=areas, method="inverted_cdf"
        )
        colours = np.array([0, *LESS_GREEN, -limit])
    # One unit along each of these is one standard deviation of the prior.
    axes = np.zeros((5, 5))
    axes[0] = colours - UNCORRECTED
    axes[1:4, 1:4] = COLOUR_SD * np.eye(3)
    axes[1:4, 4] = -COLOUR_SD * np.average(rows[:, 1:4], 0, areas)
    axes[4, 4] = THRESHOLD_SD
    origin, slopes = rows @ np.float32(UNCORRECTED), np.float32(axes) @ rows.T
    target, freedom = root(severities_pct), len(samples) + 1

    def cost(steps: NDArray) -> tuple[float, NDArray]:
        probs = 0.5 + 0.5 * np.tanh((origin + np.float32(steps) @ slopes) * (STEEPNESS / 2))
        found = root(np.add.reduceat(areas * probs, firsts))
        errors = found - target
        scatter = errors @ errors + RATING_SD**2
        pulls = np.float32(freedom / scatter * errors / (2 * found) * STEEPNESS)
        gradient = slopes @ (np.repeat(pulls, counts) * areas * probs * (1 - probs))
        return freedom / 2 * np.log(scatter) + steps @ steps / 2, gradient + steps

    bounds = [(0, 1), *[(None, None)] * 4]
    fits = (
        minimize(cost, [end, 0, 0, 0, 0], jac=True, bounds=bounds, options={"ftol": 1e-4})
        for end in (0, 1)
    )
    return UNCORRECTED + min(fits, key=lambda fit: fit.fun).x @ axes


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
