"""The headline figures of a results folder, for the report and the terminal alike."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from statistics import fmean, median

from mm_leafdisease.tool.results.journal import Measurements, Status
from mm_leafdisease.tool.results.tables import flags_of
from mm_leafdisease.tool.structures import Flag, is_trusted


@dataclass
class Overview:
    statuses: Counter[Status] = field(default_factory=Counter)  # photos
    errors: dict[str, str] = field(default_factory=dict)  # the message, by photo
    leaves: int = 0
    untrusted: int = 0  # leaves with a serious flag
    flags: Counter[Flag] = field(default_factory=Counter)  # leaves
    # Of the trusted leaves alone:
    severities_pct: list[float] = field(default_factory=list)
    diseases: Counter[str] = field(default_factory=Counter)

    @classmethod
    def of(cls, photos: Iterable[Measurements]) -> "Overview":
        total = cls()
        for photo in photos:
            total.statuses[photo.status] += 1
            if photo.message:
                total.errors[photo.photo] = photo.message
            for row in photo.leaves:
                flags = flags_of(row)
                total.leaves += 1
                total.flags.update(map(Flag, flags))
                if not is_trusted(flags):
                    total.untrusted += 1
                    continue
                if row["severity_pct"] is not None:
                    total.severities_pct.append(row["severity_pct"])
                if row["disease"]:
                    total.diseases[row["disease"]] += 1
        return total

    @property
    def headline(self) -> str:
        """The answer in a sentence or two."""
        values = self.severities_pct
        if not self.leaves:
            return "No leaf was measured."
        if self.untrusted == self.leaves:
            return "No leaf can be trusted, so no overall severity is given."
        if not values:
            return "Severity is unknown: this model does not give both outlines and lesions."
        left_out = f" Left out as not trusted: {_leaves(self.untrusted)}." if self.untrusted else ""
        return (
            f"Severity of {_leaves(len(values))}: "
            f"mean {fmean(values):.2f}%, median {median(values):.2f}%.{left_out}"
        )


def _leaves(count: int) -> str:
    return f"{count:,} {'leaf' if count == 1 else 'leaves'}"
