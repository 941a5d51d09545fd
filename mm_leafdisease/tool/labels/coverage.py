"""What labels cover. Within that, nothing drawn means absent; beyond it, unknown."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Self

from mm_leafdisease.tool.labels.checks.problems import Kind
from mm_leafdisease.tool.labels.raster.drawing import Drawing
from mm_leafdisease.tool.labels.truth import PackedMasks
from mm_leafdisease.tool.structures import HEALTHY


@dataclass(frozen=True, kw_only=True)
class Coverage:
    boxes: bool
    outlines: bool
    lesions: bool

    @classmethod
    def of_set(cls, drawings: Sequence[Drawing]) -> Self:
        """Whatever is drawn somewhere in a set was looked for in all of it."""
        return cls(
            boxes=any(drawing.boxes for drawing in drawings),
            outlines=any(drawing.outlined for drawing in drawings),
            lesions=any(drawing.masks.lesion_areas.any() for drawing in drawings),
        )

    def of_photo(self, drawing: Drawing, disease: str | None) -> "Coverage":
        """The set's coverage, less what this photo's labels show that they leave out."""
        lesion_drawn = bool(drawing.masks.lesion_areas.any())
        leaf_implied = lesion_drawn or drawing.lesions_unknown or disease is not None
        leaf_undrawn = drawing.leaves_unknown or (leaf_implied and not drawing.boxes)
        lesion_undrawn = drawing.lesions_unknown or _only_named(drawing, disease)
        boxes = self.boxes and not leaf_undrawn
        return Coverage(
            boxes=boxes,
            outlines=boxes and self.outlines and (drawing.outlined or not drawing.boxes),
            lesions=(self.lesions or disease == HEALTHY) and not lesion_undrawn,
        )

    def notes_on(self, drawing: Drawing, disease: str | None) -> Iterator[tuple[Kind, str]]:
        """How a photo falls short of its set."""
        own = self.of_photo(drawing, disease)
        if self.outlines and not own.outlines:
            yield Kind.NO_OUTLINE, ""
        if own.boxes and not drawing.boxes:
            yield Kind.NO_LEAF, ""
        if self.lesions and _only_named(drawing, disease):
            yield Kind.ONLY_NAMED, str(disease)

    def limit(self, masks: PackedMasks) -> PackedMasks:
        masks = masks if self.outlines else masks.without_outlines()
        return masks if self.lesions else masks.without_lesions()


def _only_named(drawing: Drawing, disease: str | None) -> bool:
    return disease not in (None, HEALTHY) and not drawing.masks.lesion_areas.any()
