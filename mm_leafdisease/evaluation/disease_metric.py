"""Accuracy of a segmentor whose decode head is DiseaseHead."""

from collections.abc import Sequence
from statistics import fmean
from typing import Any

from mmengine.evaluator import BaseMetric
from mmengine.registry import METRICS


@METRICS.register_module()
class LeafDiseaseMetric(BaseMetric):
    """disease_accuracy and Acc.<disease> in percent. A name unseen in training counts as wrong."""

    default_prefix = ""

    def process(self, data_batch: Any, data_samples: Sequence[dict]) -> None:
        for sample in data_samples:
            named = int(sample["pred_sem_seg"]["data"][0, 0, 0])  # the same at every pixel
            self.results.append((sample["disease"], named == sample["disease_id"]))

    def compute_metrics(self, results: list[tuple[str, bool]]) -> dict[str, float]:
        return {"disease_accuracy": 100 * fmean(right for _, right in results)} | {
            f"Acc.{disease}": 100 * fmean(right for name, right in results if name == disease)
            for disease in sorted({name for name, _ in results})
        }
