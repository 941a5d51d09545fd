"""A stage: a network from a batch of pictures to arrays, and the input that it expects."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from mm_leafdisease.tool.model_folder import StageSpec
from mm_leafdisease.tool.structures import Pixels

Floats = NDArray[np.float32]
# From (N, H, W, 3) BGR to some of: boxes (N, A, 4), scores (N, A), logits (N, C, h, w),
# diseases (N, K), embedding (N, D), hidden (N,), extents (N, 4, h, w).
Network = Callable[[Pixels], Mapping[str, Floats]]
Outputs = dict[str, Floats]


@dataclass(frozen=True)
class Stage:
    spec: StageSpec
    network: Network
    batch_size: int = 1  # one crop at a time stays in a CPU's cache; a GPU wants many

    def run(self, pictures: Sequence[Pixels]) -> list[Outputs]:
        """The outputs for each picture. Pictures of one size go through together."""
        by_shape: dict[tuple[int, ...], list[int]] = {}
        for index, picture in enumerate(pictures):
            by_shape.setdefault(picture.shape, []).append(index)
        outputs: dict[int, Outputs] = {}
        for indices in by_shape.values():
            for start in range(0, len(indices), self.batch_size):
                batch = indices[start : start + self.batch_size]
                arrays = self.network(np.stack([pictures[index] for index in batch]))
                for row, index in enumerate(batch):
                    outputs[index] = {name: values[row] for name, values in arrays.items()}
        return [outputs[index] for index in range(len(pictures))]


def binary_logits(logits: Floats, first: int) -> Floats:
    """For (C, h, w) logits: the classes from `first` on, against the one just before."""
    margins = logits[first:] - logits[first - 1]
    # np.logaddexp is not vectorised, and takes ten times as long.
    return margins[0] if len(margins) == 1 else np.log(np.exp(margins.clip(-80, 80)).sum(0))


def sigmoid(logit: float) -> float:
    return float(0.5 + 0.5 * np.tanh(logit / 2))
