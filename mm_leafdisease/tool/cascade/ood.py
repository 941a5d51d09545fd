"""The out-of-distribution check: whether a leaf is unlike the training leaves."""

import io
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from mm_leafdisease.tool.cascade.stage import Floats

MAX_AXES = 256
SHRINKAGE = 0.02  # of the mean variance, added along every axis
INLIER_SHARE, HEADROOM, ALTERED_HEADROOM = 0.95, 1.12, 0.76
ROOM_PER_PCT = 0.003


@dataclass(frozen=True)
class OODDetector:
    """A Gaussian over the embeddings of healthy tissue, which heavy disease leaves unchanged."""

    centre: Floats
    spread: Floats
    axes: Floats  # (axes, D), in units of `spread`
    variances: Floats
    limit: float  # on `distance`

    @classmethod
    def fit(
        cls, embeddings: NDArray, fold_numbers: Sequence[int], altered: Sequence[bool] = ()
    ) -> Self:
        """The limit comes from folds left out in turn, as new leaves will be.

        `altered` leaves are harsher than real ones, and a limit that passed them all would pass
        other crops too.
        """
        folds, distances = np.array(fold_numbers), np.empty(len(embeddings))
        for fold in np.unique(folds):
            others = cls._gaussian(embeddings[folds != fold])
            distances[folds == fold] = others.distance(embeddings[folds == fold])
        real = ~np.array(altered) if altered else np.ones(len(folds), bool)
        limit = max(
            HEADROOM * np.quantile(distances[real], INLIER_SHARE),
            ALTERED_HEADROOM * np.quantile(distances, INLIER_SHARE),
        )
        return cls._gaussian(embeddings, float(limit))

    @classmethod
    def _gaussian(cls, embeddings: NDArray, limit: float = np.inf) -> Self:
        centre, spread = embeddings.mean(0), embeddings.std(0)
        spread = spread + 0.1 * spread.mean() + 1e-6
        _, lengths, axes = np.linalg.svd((embeddings - centre) / spread, full_matrices=False)
        variances = lengths[:MAX_AXES] ** 2 / len(embeddings)
        return cls(centre, spread, axes[:MAX_AXES], variances, limit)

    def distance(self, embeddings: NDArray) -> NDArray:
        """The Mahalanobis distance of one embedding, or of each row."""
        offsets = (embeddings - self.centre) / self.spread
        # einsum rather than BLAS, whose threads would spin on the cores that the networks need.
        along = np.einsum("...d,ad->...a", offsets, self.axes) ** 2
        explained = along * self.variances / (self.variances + SHRINKAGE)
        return np.sqrt(np.maximum((offsets**2).sum(-1) - explained.sum(-1), 0) / SHRINKAGE)

    def rejects(self, embedding: NDArray, severity_pct: float | None) -> bool:
        """A sicker leaf shows less healthy tissue, and is given more room."""
        room = 1 + ROOM_PER_PCT * (severity_pct or 0)
        return bool(self.distance(embedding) > room * self.limit)

    def to_bytes(self) -> bytes:
        buffer = io.BytesIO()
        for values in vars(self).values():
            np.save(buffer, np.asarray(values, np.float32))
        return buffer.getvalue()

    @classmethod
    def from_bytes(cls, content: bytes) -> Self:
        buffer = io.BytesIO(content)
        centre, spread, axes, variances, limit = (np.load(buffer) for _ in range(5))
        return cls(centre, spread, axes, variances, float(limit))
