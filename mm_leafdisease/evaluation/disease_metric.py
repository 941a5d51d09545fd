"""Accuracy of a segmentor whose decode head is DiseaseHead."""

from collections.abc import Sequence
from pathlib import Path
from statistics import fmean
from typing import Any

from mmengine.evaluator import BaseMetric
from mmengine.registry import METRICS

from mm_leafdisease.tool.tables.writer import write_csv


@METRICS.register_module()
class LeafDiseaseMetric(BaseMetric):
    """disease_accuracy and Acc.<disease> in percent. A name unseen in training counts as wrong.

    `output_dir` saves each image's labelled and predicted disease, in `diseases.csv`.
    """

    default_prefix = ""

    def __init__(
        self,
        *,
        output_dir: str | None = None,
        keep_results: bool = False,  # MMSeg's test script passes it with --out.
        **metric: Any,
    ) -> None:
        super().__init__(**metric)
        self.output_dir = output_dir

    def process(self, data_batch: Any, data_samples: Sequence[dict]) -> None:
        for sample in data_samples:
            number = int(sample["pred_sem_seg"]["data"][0, 0, 0])  # the same at every pixel
            self.results.append(
                {
                    "image": sample.get("img_path"),
                    "labelled": sample["disease"],
                    "predicted": self.dataset_meta["classes"][number],
                }
            )

    def compute_metrics(self, results: list[dict[str, str]]) -> dict[str, float]:
        if self.output_dir:
            write_csv(Path(self.output_dir, "diseases.csv"), list(results[0]), results)
        pairs = [(row["labelled"], row["labelled"] == row["predicted"]) for row in results]
        return {"disease_accuracy": 100 * fmean(right for _, right in pairs)} | {
            f"Acc.{disease}": 100 * fmean(right for name, right in pairs if name == disease)
            for disease in sorted({name for name, _ in pairs})
        }
