"""Every change that the plugin makes to upstream's process-wide state, made when it registers.

The one remedy that must come earlier, for mmcv-lite, is `_mm_leafdisease_mmcv.py`.
"""

from typing import Any

import numpy as np
import torch
from mmcv.transforms import LoadImageFromFile
from mmdet.datasets import transforms as det_transforms
from mmengine.evaluator import Evaluator
from mmengine.logging import HistoryBuffer
from mmseg.datasets import transforms as seg_transforms
from mmseg.evaluation import IoUMetric
from numpy._core import multiarray

from mm_leafdisease.evaluation import LeafSegMetric


def _history_statistic(owner: object, name: str) -> Any:
    """Take the place of `getattr` in a pickle. The real one would let a file reach any code."""
    if owner is not HistoryBuffer or name not in ("min", "max", "mean", "current"):
        raise ValueError(f"A checkpoint may not look up {name!r} on {owner!r}.")
    return getattr(owner, name)


def allow_runner_checkpoints() -> None:
    """Let torch's safe loader read the log history that the Runner stores beside the weights."""
    array_makers = [multiarray._reconstruct, multiarray.scalar]  # type: ignore[attr-defined]
    torch.serialization.add_safe_globals(
        [
            HistoryBuffer,
            (_history_statistic, "builtins.getattr"),
            np.ndarray,
            np.dtype,
            np.dtypes.Float32DType,
            np.dtypes.Float64DType,
            np.dtypes.Int64DType,
            *array_makers,
            # Their names in files saved under NumPy 1, such as the toolboxes' model zoos.
            *((maker, f"numpy.core.multiarray.{maker.__name__}") for maker in array_makers),
        ]
    )


def allow_paths_after_arrays(loader: Any) -> None:
    """After one array, the inference functions leave the array loader in the model's config."""
    from_array = loader.transform

    def transform(self: Any, results: dict) -> dict | None:
        return (from_array if "img" in results else LoadImageFromFile.transform)(self, results)

    loader.transform = transform


def allow_both_segmentation_metrics() -> None:
    """An Evaluator refuses two metrics with a key in common, and neither can see the other."""
    build = Evaluator.__init__

    def init(self: Evaluator, metrics: Any) -> None:
        build(self, metrics)
        stock = [m for m in self.metrics if isinstance(m, IoUMetric) and "mIoU" in m.metrics]
        for metric in self.metrics:
            if isinstance(metric, LeafSegMetric):
                metric.gives_miou = all((other.prefix or "") != metric.prefix for other in stock)

    Evaluator.__init__ = init


allow_runner_checkpoints()
allow_both_segmentation_metrics()
allow_paths_after_arrays(seg_transforms.LoadImageFromNDArray)
allow_paths_after_arrays(det_transforms.LoadImageFromNDArray)
