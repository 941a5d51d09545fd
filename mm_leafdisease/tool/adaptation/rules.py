"""Fitting a correction to ratings, by weighing thousands of rules against them.

Six ratings cannot fix five weights: the rule that fits them best has often learnt those leaves.
The one taken is the nearest to the posterior mean of all rules.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, logit, softmax

from mm_leafdisease.tool.adaptation.samples import Sample, spread
from mm_leafdisease.tool.adaptation.weights import UNCORRECTED, Weights
from mm_leafdisease.utils.threads import map_in_threads

LESS_GREEN: Weights = np.array([0, 0, 3.5, 0.6, 0])  # as most lesions are, beside their leaf
DIRECTIONS, LEVELS, MAX_PHOTOS = 600, 1024, 64
# Each direction's thresholds: those at which the rated leaves' total is this far off, in log odds.
SHIFTS = np.linspace(-0.8, 0.8, 41)
COLOUR_SD, SHIFT_SD = 0.4, 0.25  # the prior's scales: of a colour's weight, and of the total area
ORDER_SCALE = 0.15  # of 1 − r², between a rule's severities and those at the start
FIRM_LOGIT = 3  # beyond this, a rule that disagrees overrules the network
OVERRULED_SCALE = 0.03  # a share of a leaf's lesions
RATING_SD = 0.07  # the least error that ratings are taken to have, in √percent


def root(severity_pct: NDArray) -> NDArray:
    """The scale on which errors are compared: raters err more on sicker leaves."""
    return np.sqrt(severity_pct + 0.05)


class Rules:
    """Rules between the network and `colours`, with the severities that each gives.

    Ratings say how much is diseased but not where. So a rule is the less likely, the more it
    changes the total area and the order in which `start` sets the `photos`.
    """

    def __init__(
        self,
        rated: Sequence[Sample],
        ratings_pct: NDArray,
        photos: Sequence[Sample],
        *,
        start: Weights,
        colours: Weights | None,
    ) -> None:
        samples = [sample.binned for sample in rated]
        samples += [photos[index] for index in spread(np.arange(len(photos)), MAX_PHOTOS)]
        self.rows = np.concatenate([sample.features[:, :4] for sample in samples])
        self.areas = np.concatenate([sample.areas for sample in samples])
        owners = np.repeat(np.arange(len(samples)), [len(each.areas) for each in samples])
        # The network is sure of health, is in doubt, or is sure of a lesion.
        verdicts = np.digitize(self.rows[:, 0], (-FIRM_LOGIT, FIRM_LOGIT))
        self.bins = (verdicts * len(samples) + owners) * LEVELS
        self.count, self.ratings = len(samples), root(ratings_pct)
        self.totals = 100 * len(rated) * expit(_log_odds(ratings_pct.mean()) + SHIFTS)

        directions = _directions(LESS_GREEN if colours is None else colours)
        parts = zip(*map_in_threads(self._along, directions), strict=True)
        self.weights, severities_pct, overruled_pct = map(np.concatenate, parts)
        self.severities = root(severities_pct)
        at_start = np.array([sample.severity_pct(start) for sample in samples])
        self.log_prior = _log_prior(severities_pct, at_start)
        self.overruled = overruled_pct / (np.maximum(severities_pct, at_start, dtype="f4") + 1)

    def fit(self, kept: NDArray) -> Weights:
        """To the ratings of these indices. The more they scatter, the less they move the rule."""
        scatter = np.square(self.severities[:, kept] - self.ratings[kept]).sum(1) + RATING_SD**2
        # A rule may misread a colour that no rated leaf has. It then overrules the network there.
        unvouched = self.overruled.max(1) - self.overruled[:, kept].max(1, initial=0)
        log_prior = self.log_prior - 5 * np.log1p(unvouched / OVERRULED_SCALE)
        posterior = softmax(log_prior - (len(kept) + 2) / 2 * np.log(scatter))
        mean = posterior.astype(np.float32) @ self.severities
        return self.weights[np.square(self.severities - mean).sum(1).argmin()]

    def _along(self, direction: NDArray) -> tuple[NDArray, NDArray, NDArray]:
        """The rule at each threshold; each sample's severity, and its sure area overruled."""
        scores = self.rows @ direction.astype(np.float32)
        top, step = scores.max(initial=0), (np.ptp(np.append(scores, 0)) + 1e-3) / (LEVELS - 2)
        levels = ((top - scores) / step).astype(int) + 1  # the first level marks nothing
        above = np.bincount(self.bins + levels, self.areas, 3 * self.count * LEVELS)
        above = above.reshape(3, self.count, LEVELS).cumsum(2)
        totals = above[:, : len(self.ratings)].sum((0, 1))
        # Where no pixel lies between two thresholds, the middle is the safest.
        nearest = totals[np.abs(totals[:, None] - self.totals).argmin(0)]
        chosen = (totals.searchsorted(nearest) + totals.searchsorted(nearest, "right") - 1) // 2
        weights = np.c_[np.tile(direction, (len(chosen), 1)), chosen * step - top]
        healthy, doubted, sick = above[..., chosen].transpose(0, 2, 1).astype(np.float32)
        return weights, healthy + doubted + sick, healthy + np.float32(above[2, :, -1]) - sick


def _directions(colours: Weights) -> NDArray:
    rng = np.random.default_rng(0)
    shares = rng.triangular(-0.3, 1, 1.3, (DIRECTIONS, 1)).clip(0, 1)
    directions = (UNCORRECTED + shares * (colours - UNCORRECTED))[:, :4]
    directions[:, 1:] += COLOUR_SD * rng.standard_t(4, (DIRECTIONS, 3))
    return directions


def _log_odds(severity_pct: NDArray) -> NDArray:
    return logit(np.clip(severity_pct / 100, 1e-5, 0.999))


def _log_prior(severities_pct: NDArray, at_start: NDArray) -> NDArray:
    """With long tails, so that ratings overrule a network that misses the lesions altogether."""
    shift = _log_odds(severities_pct.mean(1)) - _log_odds(at_start.mean())
    rules, start = (root(x) - root(x).mean(-1, keepdims=True) for x in (severities_pct, at_start))
    r_squared = np.square(rules @ start) / (np.square(rules).sum(1) * (start @ start) + 1e-9)
    reordering = (1 - r_squared) / ORDER_SCALE
    return -2.5 * np.log1p((shift / SHIFT_SD) ** 2 / 4) - 7 * np.log1p(reordering)
