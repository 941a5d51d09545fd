"""Areas under a disease progress curve."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True, kw_only=True)
class CurveAreas:
    audpc: float  # percent × days, by trapezoids
    audps: float  # the same, with the first and last dates given their full weight
    relative_audpc: float  # 0 to 1, of the area at 100% throughout
    relative_audps: float


def curve_areas(days: Sequence[float], severities_pct: Sequence[float]) -> CurveAreas:
    """Of two or more assessments, in order of time."""
    duration = days[-1] - days[0]
    interval = duration / (len(days) - 1)
    audpc = float(np.trapezoid(severities_pct, days))
    audps = audpc + (severities_pct[0] + severities_pct[-1]) / 2 * interval
    return CurveAreas(
        audpc=audpc,
        audps=audps,
        relative_audpc=audpc / (100 * duration),
        relative_audps=audps / (100 * (duration + interval)),
    )
