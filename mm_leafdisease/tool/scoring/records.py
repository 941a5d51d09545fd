"""What is kept of each photo once a model's answer has been set against the truth."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from mm_leafdisease.tool.scoring.matching import Ranking
from mm_leafdisease.tool.scoring.pixels import Counts
from mm_leafdisease.tool.structures import Flag


@dataclass(frozen=True, kw_only=True)
class LeafRecord:
    """A labelled leaf, a found leaf, or the two matched. The true severity is None where the
    labels lack it, and also where the model has no stage that could be scored against it."""

    labelled: bool
    found: bool
    number: int | None = None  # of the found leaf, as in leaves.csv
    true_severity_pct: float | None = None
    severity_pct: float | None = None
    true_disease: str | None = None
    disease: str | None = None
    outline_iou: float | None = None  # percent
    flags: tuple[Flag, ...] = ()
    ratings_pct: Mapping[str, float | None] = field(default_factory=dict)  # by a table's column
    group: str | None = None

    @property
    def status(self) -> str:
        return "extra" if not self.labelled else "matched" if self.found else "missed"

    @property
    def error_pct(self) -> float | None:
        """Measured minus true severity."""
        if self.true_severity_pct is None or self.severity_pct is None:
            return None
        return self.severity_pct - self.true_severity_pct


@dataclass(frozen=True, kw_only=True, eq=False)
class PhotoRecord:
    name: str
    path: Path
    error: str | None = None  # why the photo could not be scored
    leaves: tuple[LeafRecord, ...] = ()
    found_flags: tuple[tuple[Flag, ...], ...] = ()  # of every leaf found, scored or not
    disease: str | None = None  # the labels' one name for the photo
    # What both the labels and the model know:
    knows_leaves: bool = False
    knows_outlines: bool = False
    knows_lesions: bool = False
    knows_diseases: bool = False
    main_only: bool = False  # whether the main leaf alone is scored
    lesion_classes: tuple[str, ...] = ()  # the model's, then those that only the labels have
    confusion: Counts | None = None  # background, leaf, *lesion_classes
    boxes: Ranking | None = None
    outlines: Ranking | None = None
