"""Metrics for MMEngine's validation and test loops."""

from mm_leafdisease.evaluation.disease_metric import LeafDiseaseMetric
from mm_leafdisease.evaluation.leaf_seg_metric import LeafSegMetric

__all__ = ["LeafDiseaseMetric", "LeafSegMetric"]
