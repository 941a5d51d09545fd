"""What upstream MMEngine needs to work on today's torch. Applied when the plugin registers.

The one remedy that must come earlier, for mmcv-lite, is `_mm_leafdisease_mmcv.py`.
"""

from typing import Any

import numpy as np
import torch
from mmengine.logging import HistoryBuffer
from numpy._core import multiarray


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


allow_runner_checkpoints()
