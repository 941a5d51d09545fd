"""A leaf's disease, from the classifier and from its lesions."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import cv2
import numpy as np

from mm_leafdisease.tool.cascade.leaf import LeafPrediction
from mm_leafdisease.tool.cascade.stage import binary_logits, sigmoid
from mm_leafdisease.tool.structures import FIRST_LESION, HEALTHY, HEALTHY_BELOW_PCT, severity_pct

CONFIDENT = 0.8  # a classifier this sure of a disease that left no lesions is worth a flag


class Diagnosis(NamedTuple):
    disease: str | None = None
    confidence: float | None = None
    conflict: bool = False  # the name and the severity tell different stories


def diagnose(
    leaf: LeafPrediction,
    lesion_areas_px: Mapping[str, int] | None,
    leaf_area_px: int,
    diseases: Sequence[str],
    *,
    own_classifier: bool,
) -> Diagnosis:
    """`own_classifier`: it judged the whole leaf, rather than the lesions that were found."""
    named = None
    if "diseases" in leaf.outputs:
        logits = leaf.outputs["diseases"]
        probs = np.exp(logits - np.logaddexp.reduce(logits))
        named = Diagnosis(diseases[probs.argmax()], float(probs.max()))
    if lesion_areas_px is None or not (named or diseases or len(lesion_areas_px) > 1):
        return named or Diagnosis()
    lesion_area = sum(lesion_areas_px.values())
    diseased = _disease_prob(leaf)
    if (severity_pct(lesion_area, leaf_area_px) or 0) < HEALTHY_BELOW_PCT:
        if (
            own_classifier
            and named
            and named.disease != HEALTHY
            and (named.confidence or 0) > CONFIDENT
        ):
            return named._replace(conflict=True)
        return Diagnosis(HEALTHY, max(1 - diseased, 0.5))
    if named:
        confidence = (named.confidence or 0) * (1 if own_classifier else max(diseased, 0.5))
        return Diagnosis(named.disease, confidence, conflict=named.disease == HEALTHY)
    sick = [name for name in diseases if name != HEALTHY]
    if len(sick) == 1 and sick[0] not in lesion_areas_px:
        return Diagnosis(sick[0], max(diseased, 0.5))
    largest = max(lesion_areas_px, key=lesion_areas_px.__getitem__)
    return Diagnosis(largest, max(diseased, 0.5) * lesion_areas_px[largest] / lesion_area)


def uncertainty(leaf: LeafPrediction) -> float | None:
    """The share of the possible lesion area on which the network is undecided."""
    if leaf.logits is None:
        return None
    logits = _lesion_logits(leaf)
    floor = logits.size * HEALTHY_BELOW_PCT / 100
    return np.count_nonzero(np.abs(logits) < 1) / (np.count_nonzero(logits > -1) + floor + 1)


def _disease_prob(leaf: LeafPrediction) -> float:
    """How sure the network is of the pixel that would tip the leaf over into diseased."""
    logits = _lesion_logits(leaf)
    if not logits.size:
        return 0.5
    rank = logits.size - 1 - int(logits.size * HEALTHY_BELOW_PCT / 100)
    return sigmoid(np.partition(logits, rank)[rank])


def _lesion_logits(leaf: LeafPrediction) -> np.ndarray:
    assert leaf.logits is not None
    logits = binary_logits(leaf.logits, FIRST_LESION)
    return logits[cv2.resize(leaf.inside, logits.shape[::-1], interpolation=cv2.INTER_NEAREST) > 0]
