"""The cucumber paper's scores, and agreement on severity, as an MMEngine metric."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from mmengine.evaluator import BaseMetric
from mmengine.registry import METRICS
from PIL import Image

from mm_leafdisease.tool.scoring.pixels import (
    Counts,
    confusion_matrix,
    merged_iou,
    percent,
    pixel_scores,
)
from mm_leafdisease.tool.severity.agreement import agreement
from mm_leafdisease.tool.structures import BACKGROUND, FIRST_LESION, LEAF

NAMES = {"pa": "PA", "mpa": "MPA", "miou": "mIoU", "fwiou": "FWIoU"}


@METRICS.register_module()
class LeafSegMetric(BaseMetric):
    """PA, MPA, mIoU, FWIoU, IoU.<class> and Acc.<class> in percent, from exact pooled counts.

    When the classes are background, leaf and lesions, it adds lesion_IoU (all lesion classes as
    one), the cucumber paper's two_class_mIoU and so on, and severity_CCC and severity_MAE over
    the severity_n photos where a leaf was found. Where leaves have a disease name, it adds
    PA.<disease> and so on. A score that the data cannot give has no key. `output_dir` saves the
    predicted masks.
    """

    gives_miou = True  # Not beside an IoUMetric, which has a key of that name: see engine.compat.

    def __init__(
        self,
        *,
        output_dir: str | None = None,
        keep_results: bool = False,  # MMSeg's test script passes it with --out.
        collect_device: str = "cpu",
        prefix: str = "",
    ) -> None:
        self.default_prefix = prefix
        super().__init__(collect_device)
        self.output_dir = output_dir

    def process(self, data_batch: Any, data_samples: Sequence[dict]) -> None:
        for sample in data_samples:
            truth, predicted = (
                sample[key]["data"][0].byte().cpu().numpy()
                for key in ("gt_sem_seg", "pred_sem_seg")
            )
            counts = confusion_matrix(truth, predicted, len(self.dataset_meta["classes"]))
            self.results.append((sample.get("disease"), counts))
            if self.output_dir:
                path = Path(self.output_dir, f"{Path(sample['img_path']).stem}.png")
                path.parent.mkdir(parents=True, exist_ok=True)
                Image.fromarray(predicted).save(path)

    def compute_metrics(self, results: list[tuple[str | None, Counts]]) -> dict[str, float]:
        classes = self.dataset_meta["classes"]
        by_photo = np.stack([counts for _, counts in results])
        pooled = pixel_scores(by_photo.sum(axis=0), classes)
        has_lesions = len(classes) > FIRST_LESION and classes[LEAF] == "leaf"
        scores = _summary(by_photo.sum(axis=0), has_lesions)
        if has_lesions:
            scores |= _lesion_scores(by_photo)
        scores |= {f"IoU.{name}": score for name, score in pooled["iou"].items()}
        scores |= {f"Acc.{name}": score for name, score in pooled["accuracy"].items()}
        for disease in sorted({disease for disease, _ in results if disease}):
            counts = by_photo[[name == disease for name, _ in results]].sum(axis=0)
            scores |= {f"{key}.{disease}": x for key, x in _summary(counts, has_lesions).items()}
        if not self.gives_miou:
            del scores["mIoU"]
        return {name: score for name, score in scores.items() if score is not None}


def _summary(counts: Counts, has_lesions: bool) -> dict[str, float | None]:
    matrices = {"": counts} | ({"two_class_": _two_classes(counts)} if has_lesions else {})
    scores: dict[str, float | None] = {}
    for prefix, matrix in matrices.items():
        pooled = pixel_scores(matrix, [str(number) for number in range(len(matrix))])
        scores |= {prefix + name: pooled[key] for key, name in NAMES.items()}
    return scores


def _two_classes(counts: Counts) -> Counts:
    """Lesion against the rest of the leaf. Background counts only where it is called lesion."""
    counts = counts.copy()
    counts[BACKGROUND, :FIRST_LESION] = 0
    starts = [0, FIRST_LESION]
    return np.add.reduceat(np.add.reduceat(counts, starts, axis=0), starts, axis=1)


def _lesion_scores(by_photo: Counts) -> dict[str, float | None]:
    pairs = [
        [percent(areas[FIRST_LESION:].sum(), areas[LEAF:].sum()) for areas in both]
        for both in zip(by_photo.sum(axis=2), by_photo.sum(axis=1), strict=True)
    ]
    # A photo with no leaf, labelled or found, has no severity to compare.
    known = np.array([pair for pair in pairs if None not in pair]).reshape(-1, 2)
    severity = agreement(*known.T)
    return {
        "lesion_IoU": merged_iou(by_photo.sum(axis=0), FIRST_LESION),
        "severity_CCC": severity.ccc,
        "severity_MAE": severity.mae,
        "severity_n": severity.n,
    }
