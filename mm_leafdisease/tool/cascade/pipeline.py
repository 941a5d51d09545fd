"""The stages linked: a photo in, its measured leaves out."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from mm_leafdisease.tool.cascade.correction import correct_lesions, merge_lesion_classes
from mm_leafdisease.tool.cascade.detection import LEAF_SCORE, Boxes, detect
from mm_leafdisease.tool.cascade.diagnosis import diagnose, uncertainty
from mm_leafdisease.tool.cascade.flags import flags_of
from mm_leafdisease.tool.cascade.leaf import LeafPrediction, predict_boxed, predict_outlined
from mm_leafdisease.tool.cascade.leaf_search import CANDIDATE_SCORE, find_leaves, leaves_in_boxes
from mm_leafdisease.tool.cascade.ood import OODDetector
from mm_leafdisease.tool.cascade.order import arrange
from mm_leafdisease.tool.cascade.outlines import (
    OUTLINED_SCORE,
    Outline,
    outlines_in_boxes,
    outlines_in_photo,
    without_duplicates,
)
from mm_leafdisease.tool.cascade.pasting import paste_leaves
from mm_leafdisease.tool.cascade.stage import Stage
from mm_leafdisease.tool.imaging.crops import box_view
from mm_leafdisease.tool.imaging.photo import Photo
from mm_leafdisease.tool.model_folder import Manifest, StageName
from mm_leafdisease.tool.structures import (
    FIRST_LESION,
    LEAF,
    LESION,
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
        networks: Mapping[StageName, Stage],
        ood: OODDetector | None = None,
        name: str = "",
    ) -> None:
        self.manifest = manifest
        self.networks = networks
        self.ood = ood
        self.name = name
        self.lesion_classes = manifest.lesion_classes
        self.diseases = manifest.diseases
        self.learnt_from = frozenset(manifest.learnt_from)

        detector, lesions = networks.get("detector"), networks.get("lesions")
        outline = networks.get("outline")
        if outline is None and lesions and lesions.spec.knows_outline:
            outline = lesions
        self._detector, self._outline, self._lesions = detector, outline, lesions
        correction = lesions.spec.correction if lesions else None
        self.correction = np.array(correction, np.float32) if correction else None
        self._withholds_names = bool(lesions and lesions.spec.unnamed)
        if self._withholds_names:
            self.lesion_classes = (LESION,)
            self.diseases = self.diseases if "classifier" in networks else ()
        self._tells_apart = bool(outline and outline.spec.tells_leaves_apart)
        self._one_pass = bool(lesions and lesions is outline and lesions.spec.view == "box")
        # The further stages that each leaf goes through, and whether they see the whole photo.
        self._describers: list[tuple[Stage, bool]] = []
        if outline and not lesions and not detector:  # nothing else gives a leaf's embedding
            self._describers.append((outline, False))
        if classifier := networks.get("classifier"):
            whole = classifier.spec.view == "photo" or not (outline or detector)
            self._describers.append((classifier, whole))
        # What it can answer, since one network may do the work of several stages.
        self.stages: set[str] = set(networks)
        if outline:
            self.stages.add("outline")
        if self.diseases:
            self.stages.add("classifier")

    def __call__(self, photo: Photo, /) -> PhotoResult:
        return self.measure(photo, self.forward(photo))

    def measure(self, photo: Photo, predictions: Sequence[LeafPrediction]) -> PhotoResult:
        """Count the pixels of what `forward` gave, which this changes."""
        if self.manifest.colour and photo.greyscale:
            for leaf in predictions:  # the network would find no lesions, and that is not 0%
                leaf.logits = None
                leaf.outputs.pop("diseases", None)
        masks = paste_leaves(predictions, photo.size)
        for index, (leaf, mask) in enumerate(zip(predictions, masks, strict=True)):
            if mask and leaf.logits is not None and self.correction is not None:
                masks[index] = correct_lesions(leaf, mask, photo, self.correction)
        leaves = [
            self._count(leaf, classes, photo)
            for leaf, classes in zip(predictions, masks, strict=True)
            if classes is not None or leaf.leaf_logits is None
        ]
        return PhotoResult(
            size=photo.size, leaves=arrange(leaves), lesion_classes=self.lesion_classes
        )

    def detect(self, photo: Photo) -> tuple[Boxes, np.ndarray]:
        """The detector's (N, 4) boxes and their scores, low ones too."""
        return detect(photo, self.networks["detector"])

    def forward(self, photo: Photo) -> list[LeafPrediction]:
        """Run the networks."""
        if self._lesions:
            # One decode then serves both the whole photo and a large leaf's crop.
            photo.pixels(self._lesions.spec.side / np.sqrt(np.prod(photo.size, dtype=float)))
        leaves = self._find_leaves(photo)
        for leaf in leaves:
            if self._withholds_names and leaf.logits is not None:
                leaf.logits = merge_lesion_classes(leaf.logits)
                leaf.outputs.pop("diseases", None)
        for stage, whole in self._describers:
            frames = [
                box_view((0, 0, *photo.size), stage.spec.sizing, margin=0)
                if whole
                else box_view(leaf.bounds, stage.spec.sizing)
                for leaf in leaves
            ]
            crops = [frame.cut(photo) for frame in frames]
            for leaf, outputs in zip(leaves, stage.run(crops), strict=True):
                leaf.outputs.setdefault("embedding", outputs["embedding"])
                if "diseases" in outputs:
                    leaf.outputs["diseases"] = outputs["diseases"]
        return leaves

    def _find_leaves(self, photo: Photo) -> list[LeafPrediction]:
        outline, lesions = self._outline, self._lesions
        if outline and self._tells_apart:
            return predict_outlined(photo, self._search(photo, outline), lesions)
        if not self._detector:
            if outline:
                return predict_outlined(photo, outlines_in_photo(photo, outline), lesions)
            return predict_boxed(photo, [np.array([0, 0, *photo.size], float)], [None], lesions)
        boxes, scores = detect(photo, self._detector)
        vouches = bool(outline and not self._one_pass)
        kept = scores >= (OUTLINED_SCORE**2 if vouches else LEAF_SCORE)
        if not outline:
            return predict_boxed(photo, list(boxes[kept]), scores[kept].tolist(), lesions)
        outlines = outlines_in_boxes(photo, outline, boxes[kept], scores[kept], vouches=vouches)
        return predict_outlined(photo, outlines, lesions, reuse=self._one_pass)

    def _search(self, photo: Photo, outline: Stage) -> list[Outline]:
        if not self._detector:
            return find_leaves(photo, outline, self._lesions.spec.side if self._lesions else 0)
        boxes, scores = detect(photo, self._detector)
        found = leaves_in_boxes(photo, outline, boxes[scores >= LEAF_SCORE], CANDIDATE_SCORE)
        return without_duplicates(list(found))

    def _count(
        self, prediction: LeafPrediction, classes: CellMask | None, photo: Photo
    ) -> LeafResult:
        x0, y0, x1, y1 = (
            classes.box_xyxy if classes else prediction.bounds.round().astype(int).tolist()
        )
        leaf_area = lesion_areas = None
        if classes and prediction.logits is not None:
            names = enumerate(self.lesion_classes, FIRST_LESION)
            lesion_areas = {name: classes.area_px(class_id) for class_id, name in names}
        if classes and prediction.leaf_logits is not None:
            leaf_area = classes.area_px(LEAF) + sum((lesion_areas or {}).values())
        diagnosis = diagnose(
            prediction,
            lesion_areas,
            leaf_area or (x1 - x0) * (y1 - y0),
            self.diseases,
            own_classifier="classifier" in self.networks,
        )
        leaf = LeafResult(
            box_xyxy=(x0, y0, x1, y1),
            photo_size=photo.size,
            score=prediction.score,
            classes=classes,
            leaf_area_px=leaf_area,
            lesion_areas_px=lesion_areas,
            disease=diagnosis.disease,
            disease_confidence=diagnosis.confidence,
            uncertainty=uncertainty(prediction),
        )
        boxed = self._detector is not None
        flags = list(flags_of(leaf, prediction, from_detector=boxed, told_apart=self._tells_apart))
        if self.ood and self.ood.rejects(prediction.outputs["embedding"], leaf.severity_pct):
            flags.append(Flag.UNFAMILIAR)
        if self.manifest.colour and photo.greyscale:
            flags.append(Flag.GREYSCALE)
        if diagnosis.conflict:
            flags.append(Flag.NAME_CONFLICT)
        return replace(leaf, flags=tuple(flags))
