"""The stages linked: a photo in, its measured leaves out."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from mm_leafdisease.tool.cascade.detection import LEAF_SCORE, Boxes, detect
from mm_leafdisease.tool.cascade.flags import flags_of
from mm_leafdisease.tool.cascade.leaf import LeafPrediction, predict_boxed, predict_outlined
from mm_leafdisease.tool.cascade.naming import diagnose, doubt
from mm_leafdisease.tool.cascade.ood import OODDetector
from mm_leafdisease.tool.cascade.order import arrange
from mm_leafdisease.tool.cascade.outlines import (
    OUTLINED_SCORE,
    outlines_in_boxes,
    outlines_in_photo,
)
from mm_leafdisease.tool.cascade.pasting import paste_leaves
from mm_leafdisease.tool.cascade.stage import Stage
from mm_leafdisease.tool.imaging.crops import box_view
from mm_leafdisease.tool.imaging.photo import Photo
from mm_leafdisease.tool.model_folder import Manifest, StageName
from mm_leafdisease.tool.structures import (
    FIRST_LESION,
    LEAF,
    CellMask,
    Flag,
    LeafResult,
    PhotoResult,
)


class Cascade:
    """Any of the stages may be absent. Safe to call from many threads if the networks are."""

    def __init__(
        self,
        manifest: Manifest,
        stages: Mapping[StageName, Stage],
        norms: OODDetector | None = None,
    ) -> None:
        self.manifest = manifest
        self.networks = stages
        self.norms = norms

    def measure(self, photo: Photo) -> PhotoResult:
        seen = self.forward(photo)
        leaves = [
            self._count(leaf, classes, photo)
            for leaf, classes in zip(seen, paste_leaves(seen, photo.size), strict=True)
            if classes is not None or leaf.odds is None
        ]
        return PhotoResult(
            size=photo.size, leaves=arrange(leaves), lesion_classes=self.manifest.lesion_classes
        )

    def find_boxes(self, photo: Photo) -> tuple[Boxes, np.ndarray]:
        return detect(photo, self.networks["detector"])

    def forward(self, photo: Photo) -> list[LeafPrediction]:
        """Run the networks."""
        lesions = self.networks.get("lesions")
        outline = self.networks.get("outline")
        if outline is None and lesions and lesions.spec.knows_outline:
            outline = lesions
        if lesions:
            # One decode then serves both the first look and a large leaf's crop.
            photo.pixels(lesions.spec.side / np.sqrt(np.prod(photo.size, dtype=float)))
        if "detector" in self.networks:
            boxes, scores = self.find_boxes(photo)
            kept = scores >= (OUTLINED_SCORE**2 if outline else LEAF_SCORE)
            boxes, scores = boxes[kept], scores[kept]
            if outline:
                seen = predict_outlined(
                    photo, outlines_in_boxes(photo, outline, boxes, scores), lesions
                )
            else:
                seen = predict_boxed(photo, list(boxes), scores.tolist(), lesions)
        elif outline:
            seen = predict_outlined(photo, outlines_in_photo(photo, outline), lesions)
        else:
            seen = predict_boxed(photo, [np.array([0, 0, *photo.size], float)], [None], lesions)
        # With no lesion network, the one that saw the whole photo must describe each leaf.
        describer = outline if not lesions and "detector" not in self.networks else None
        for stage in filter(None, (describer, self.networks.get("classifier"))):
            whole = stage is not describer and stage.spec.view == "photo"
            frames = [
                box_view((0, 0, *photo.size), stage.spec.sizing, margin=0)
                if whole or not (outline or "detector" in self.networks)
                else box_view(leaf.bounds, stage.spec.sizing)
                for leaf in seen
            ]
            crops = [frame.cut(photo) for frame in frames]
            for leaf, outputs in zip(seen, stage.run(crops), strict=True):
                leaf.outputs.setdefault("embedding", outputs["embedding"])
                if "diseases" in outputs:
                    leaf.outputs["diseases"] = outputs["diseases"]
        return seen

    def _count(self, seen: LeafPrediction, classes: CellMask | None, photo: Photo) -> LeafResult:
        x0, y0, x1, y1 = classes.box_xyxy if classes else seen.bounds.round().astype(int).tolist()
        leaf_area = lesion_areas = None
        if classes and seen.logits is not None:
            names = enumerate(self.manifest.lesion_classes, FIRST_LESION)
            lesion_areas = {name: classes.area_px(class_id) for class_id, name in names}
        if classes and seen.odds is not None:
            leaf_area = classes.area_px(LEAF) + sum((lesion_areas or {}).values())
        diagnosis = diagnose(
            seen,
            lesion_areas,
            leaf_area or (x1 - x0) * (y1 - y0),
            self.manifest.diseases,
            own_classifier="classifier" in self.networks,
        )
        leaf = LeafResult(
            box_xyxy=(x0, y0, x1, y1),
            photo_size=photo.size,
            score=seen.score,
            classes=classes,
            leaf_area_px=leaf_area,
            lesion_areas_px=lesion_areas,
            disease=diagnosis.disease,
            disease_confidence=diagnosis.confidence,
            uncertainty=doubt(seen),
        )
        flags = list(flags_of(leaf, seen, from_detector="detector" in self.networks))
        if self.norms and self.norms.distance(seen.outputs["embedding"]) > self.norms.limit:
            flags.append(Flag.UNFAMILIAR)
        if self.manifest.colour and photo.greyscale:
            flags.append(Flag.GREYSCALE)
        if diagnosis.conflict:
            flags.append(Flag.NAME_CONFLICT)
        return replace(leaf, flags=tuple(flags))
