"""Ordinal scales of severity."""

from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass

from mm_leafdisease.errors import InputError
from mm_leafdisease.tool.structures import HEALTHY_BELOW_PCT

HORSFALL_BARRATT = "horsfall-barratt"
NAMED_BOUNDS = {
    HORSFALL_BARRATT: "0,3,6,12,25,50,75,87,94,97,100",
    "bracol": "0,5,10,15",
}


@dataclass(frozen=True)
class Scale:
    """Grades from 0. Grade n starts at `bounds[n - 1]` percent, that value included."""

    bounds: tuple[float, ...]

    @property
    def top_grade(self) -> int:
        return len(self.bounds)

    def grade(self, severity_pct: float) -> int:
        return bisect_right(self.bounds, severity_pct)

    def severity_index(self, severities_pct: Sequence[float]) -> float | None:
        """100 × the sum of the grades ÷ (leaves × top grade); None with no leaves."""
        if not len(severities_pct):
            return None
        return 100 * sum(map(self.grade, severities_pct)) / (len(severities_pct) * self.top_grade)


def parse_scale(text: str, *, healthy_below_pct: float = HEALTHY_BELOW_PCT) -> Scale:
    """The scale that `text` names, or gives as rising bounds: "0.1,5,10,15".

    A first bound of 0 stands for `healthy_below_pct`, so that a stray pixel is still grade 0.
    """
    cure = f"Give {' or '.join(NAMED_BOUNDS)}, or rising percentages such as 0.1,5,10,15."
    try:
        bounds = [float(bound) for bound in NAMED_BOUNDS.get(text.strip().lower(), text).split(",")]
    except ValueError:
        raise InputError(f"'{text}' is not a scale. {cure}") from None
    if not all(0 <= bound <= 100 for bound in bounds) or bounds != sorted(set(bounds)):
        raise InputError(f"The bounds {text} do not rise from 0 to 100. {cure}")
    floor = 0 if bounds[0] else healthy_below_pct
    return Scale(tuple(max(bound, floor) for bound in bounds))
