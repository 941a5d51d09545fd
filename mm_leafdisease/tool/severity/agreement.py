"""How well measured severities agree with true ones: Lin's concordance, and Bland-Altman."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import atanh, sqrt, tanh

import numpy as np

Z_95 = 1.959963984540054
LIMITS_IN_SD = 1.96


@dataclass(frozen=True, kw_only=True)
class Agreement:
    """Differences are measured minus true, in points. None: the pairs cannot tell."""

    n: int
    ccc: float | None = None
    ccc_low: float | None = None  # 95% interval
    ccc_high: float | None = None
    r: float | None = None  # precision: Pearson's correlation
    bias_factor: float | None = None  # accuracy: ccc = r × bias_factor
    scale_shift: float | None = None  # 1 is none
    location_shift: float | None = None  # 0 is none
    bias: float | None = None
    bias_sd: float | None = None
    limit_low: float | None = None
    limit_high: float | None = None
    mae: float | None = None
    rmse: float | None = None


def agreement(truth: Sequence[float], measured: Sequence[float]) -> Agreement:
    """Compare paired severities. Concordance uses population moments, as Lin defined it."""
    true, found = np.asarray(truth, float), np.asarray(measured, float)
    n = len(true)
    if not n:
        return Agreement(n=0)
    errors = found - true
    bias = float(errors.mean())
    scores = {
        "bias": bias,
        "mae": float(np.abs(errors).mean()),
        "rmse": sqrt(np.square(errors).mean()),
    }
    if n > 1:
        spread = float(errors.std(ddof=1))
        scores |= {
            "bias_sd": spread,
            "limit_low": bias - LIMITS_IN_SD * spread,
            "limit_high": bias + LIMITS_IN_SD * spread,
        }
    # With one true value, such as all leaves healthy, there is nothing to be concordant with.
    if np.ptp(true):
        covariance = float(np.mean((true - true.mean()) * (found - found.mean())))
        scores["ccc"] = 2 * covariance / float(true.var() + found.var() + bias**2)
    if np.ptp(true) and np.ptp(found):
        both_sd = float(true.std() * found.std())
        r = float(np.clip(covariance / both_sd, -1, 1))
        scale, location = float(found.std() / true.std()), bias / sqrt(both_sd)
        factor = 2 / (scale + 1 / scale + location**2)
        scores |= {"r": r, "bias_factor": factor, "scale_shift": scale, "location_shift": location}
        if n > 2:
            scores["ccc_low"], scores["ccc_high"] = _interval(r, factor, location, n)
    return Agreement(n=n, **scores)


def _interval(r: float, factor: float, location: float, n: int) -> tuple[float, float]:
    """Lin's interval on Fisher's z, with the variance as he corrected it in 2000.

    Written with the bias factor in place of ccc ÷ r, so that it holds at r = 0.
    """
    ccc = r * factor
    rest = 1 - ccc**2
    if rest < 1e-12:
        return ccc, ccc
    variance = (
        (1 - r**2) * factor**2 / rest
        + 2 * ccc**2 * factor * (1 - ccc) * location**2 / rest**2
        - ccc**2 * factor**2 * location**4 / (2 * rest**2)
    ) / (n - 2)
    margin = Z_95 * sqrt(max(variance, 0))
    return tanh(atanh(ccc) - margin), tanh(atanh(ccc) + margin)
