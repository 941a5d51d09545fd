"""Least squares for plot value = treatment + block + error, and the tests that follow from it."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import sqrt

import numpy as np
from numpy.typing import NDArray
from scipy.special import fdtrc, stdtr, stdtrit

Weights = NDArray[np.float64]

_ROUNDING = 1e-9


def t_95(degrees: int) -> float:
    """Standard errors in the half width of a 95% interval."""
    return float(stdtrit(degrees, 0.975))


@dataclass(frozen=True)
class Estimate:
    """None: the plots cannot tell."""

    value: float | None = None
    low: float | None = None
    high: float | None = None
    p: float | None = None  # two-sided, against a value of 0


class BlockModel:
    """Fixed block effects, so missing plots and incomplete blocks are allowed for.

    With one block for all, it is the one-way analysis of variance.
    """

    def __init__(
        self, values: Sequence[float], treatments: Sequence[str], blocks: Sequence[str]
    ) -> None:
        self._treatments, in_treatment = _indicators(treatments)
        _, in_block = _indicators(blocks)
        self._block_count = in_block.shape[1]
        y, x = np.array(values, float), np.hstack([in_treatment, in_block])
        gram = x.T @ x
        self._inverse = np.linalg.pinv(gram, rcond=_ROUNDING, hermitian=True)
        self._estimable = self._inverse @ gram
        self._effects = self._inverse @ x.T @ y
        rank = round(float(np.trace(self._estimable)))
        self.residual_df, self.treatment_df = len(y) - rank, rank - self._block_count
        residual = float(np.square(y - x @ self._effects).sum())
        residual = residual if residual > _ROUNDING**2 * (y @ y) else 0
        self.variance = residual / self.residual_df if self.residual_df else None
        block_means = in_block @ (y @ in_block / in_block.sum(axis=0))
        self._explained = max(float(np.square(y - block_means).sum()) - residual, 0)

    def f_test(self) -> tuple[float | None, float | None]:
        """F and p for any difference between treatments, after blocks."""
        if not self.variance or not self.treatment_df:
            return None, None
        f = self._explained / self.treatment_df / self.variance
        return f, float(fdtrc(self.treatment_df, self.residual_df, f))

    def mean(self, treatment: str) -> float | None:
        """The treatment's mean had it a plot in every block."""
        return self._estimate(self._mean_weights(treatment)).value

    def difference(self, treatment: str, control: str) -> Estimate:
        return self._estimate(self._mean_weights(treatment) - self._mean_weights(control))

    def percent_control(self, treatment: str, control: str) -> Estimate:
        """100 × (1 − treatment ÷ control), with Fieller's interval where that is bounded."""
        treated, untreated = self.mean(treatment), self.mean(control)
        if treated is None or untreated is None or untreated < _ROUNDING:
            return Estimate()
        value = 100 * (1 - treated / untreated)
        if self.variance is None:
            return Estimate(value)
        weights = np.stack([self._mean_weights(treatment), self._mean_weights(control)])
        spread = t_95(self.residual_df) ** 2 * self.variance * weights @ self._inverse @ weights.T
        a, b = untreated**2 - spread[1, 1], treated * untreated - spread[0, 1]
        if a <= 0:  # the control's own interval holds 0
            return Estimate(value)
        root = sqrt(max(b**2 - a * (treated**2 - spread[0, 0]), 0))
        return Estimate(value, 100 * (1 - (b + root) / a), 100 * (1 - (b - root) / a))

    def _mean_weights(self, treatment: str) -> Weights:
        in_blocks = np.full(self._block_count, 1 / self._block_count)
        return np.concatenate([self._treatments == treatment, in_blocks])

    def _estimate(self, weights: Weights) -> Estimate:
        # Not so for a treatment with no plot, or treatments that no chain of blocks connects.
        if not np.allclose(weights @ self._estimable, weights, atol=1e-6):
            return Estimate()
        value = float(weights @ self._effects)
        if self.variance is None:
            return Estimate(value)
        error = sqrt(self.variance * weights @ self._inverse @ weights)
        margin = t_95(self.residual_df) * error
        p = float(2 * stdtr(self.residual_df, -abs(value) / error)) if error else None
        return Estimate(value, value - margin, value + margin, p)


def holm(p_values: Sequence[float]) -> list[float]:
    """Holm's adjustment for making all these tests."""
    order = np.argsort(p_values)
    adjusted = np.empty(len(order))
    adjusted[order] = np.maximum.accumulate(np.sort(p_values) * np.arange(len(order), 0, -1))
    return list(map(float, adjusted.clip(max=1)))


def _indicators(names: Sequence[str]) -> tuple[NDArray[np.str_], Weights]:
    levels, index = np.unique(names, return_inverse=True)
    return levels, np.eye(len(levels))[index]
