"""What labels cover. Within that, nothing drawn means absent; beyond it, unknown."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from mm_leafdisease.tool.labels.checks.problems import Kind
from mm_leafdisease.tool.labels.formats.annotation import Annotation, Format
from mm_leafdisease.tool.labels.raster.alignment import DrawnPhoto
from mm_leafdisease.tool.labels.raster.drawing import Drawing
from mm_leafdisease.tool.labels.truth import PackedMasks
from mm_leafdisease.tool.labels.vocabulary import HEALTHY_WORDS, mentions
from mm_leafdisease.tool.structures import FIRST_LESION, HEALTHY, IGNORE, LEAF


@dataclass(frozen=True, kw_only=True)
class Coverage:
    boxes: bool = False
    outlines: bool = False
    lesions: bool = False

    def of_photo(self, drawing: Drawing, disease: str | None) -> "Coverage":
        """This coverage, less what the photo's labels show that they leave out."""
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

    def notes_on(
        self, own: "Coverage", drawing: Drawing, disease: str | None
    ) -> Iterator[tuple[Kind, str]]:
        """How a photo falls short of its set."""
        if self.outlines and not own.outlines:
            yield Kind.NO_OUTLINE, ""
        if self.lesions and _only_named(drawing, disease):
            yield Kind.ONLY_NAMED, str(disease)
        elif self.lesions and not own.lesions and not drawing.lesions_unknown:
            yield Kind.LESIONS_UNKNOWN, ""

    def limit(self, masks: PackedMasks) -> PackedMasks:
        masks = masks if self.outlines else masks.without_outlines()
        return masks if self.lesions else masks.without_lesions()


def union(parts: Iterable[Coverage]) -> Coverage:
    found = set(parts)
    return Coverage(
        boxes=any(part.boxes for part in found),
        outlines=any(part.outlines for part in found),
        lesions=any(part.lesions for part in found),
    )


def coverage_of_each(photos: Sequence[DrawnPhoto], root: Path) -> list[Coverage]:
    """Whatever is drawn somewhere in a folder, or a layer of masks, was looked for in all of it."""
    drawn = [dict(_drawn_by_folder(photo)) for photo in photos]
    found = defaultdict(set)
    for own in drawn:
        for folder, coverage in own.items():
            found[folder].add(coverage)
    has_lesions = any(coverage.lesions for own in found.values() for coverage in own)
    return [
        union(
            [Coverage(lesions=has_lesions and _was_searched(photo.annotation, root))]
            + [coverage for folder in own for coverage in found[folder]]
        )
        for photo, own in zip(photos, drawn, strict=True)
    ]


def _drawn_by_folder(photo: DrawnPhoto) -> Iterator[tuple[Hashable, Coverage]]:
    annotation, drawing = photo.annotation, photo.drawing
    for mask, ids in zip(annotation.masks, photo.ids_by_mask, strict=True):
        lesions = any(FIRST_LESION <= class_id < IGNORE for class_id in ids)
        coverage = Coverage(boxes=LEAF in ids, outlines=LEAF in ids, lesions=lesions)
        yield (mask.path.parent, mask.layer), coverage
    if not annotation.masks:
        folder: Hashable = annotation.file.parent
        if annotation.format is Format.COCO:
            folder = annotation.file, annotation.photo.parent
        lesions = bool(drawing.masks.lesion_areas.any())
        yield (
            folder,
            Coverage(boxes=bool(drawing.boxes), outlines=drawing.outlined, lesions=lesions),
        )


def _was_searched(annotation: Annotation, root: Path) -> bool:
    """Whether having no lesion means none, even where the whole folder has none."""
    paths = (path for path in (annotation.file, annotation.photo) if path.is_relative_to(root))
    return annotation.by_model or any(
        mentions(str(path.relative_to(root).parent), HEALTHY_WORDS) for path in paths
    )


def _only_named(drawing: Drawing, disease: str | None) -> bool:
    return disease not in (None, HEALTHY) and not drawing.masks.lesion_areas.any()
