"""The pixels that a correction is fitted on: of leaves in photos, and of swatches."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import NDArray

from mm_leafdisease.errors import InputError
from mm_leafdisease.tool.cascade.correction import LeafPixels, features, to_lab
from mm_leafdisease.tool.cascade.stage import Floats
from mm_leafdisease.tool.imaging.photo import open_photo
from mm_leafdisease.tool.structures import LESION
from mm_leafdisease.utils.files import Paths, as_paths
from mm_leafdisease.utils.progress import console

Swatches = Mapping[str, Paths] | Sequence[str]  # by class, or each as "class=file"

LEAF_PIXELS, SWATCH_PIXELS = 60_000, 5_000
_BIN_WIDTHS = np.array([1, 0.4, 0.2, 0.3, 1], np.float32)  # of the features


@dataclass(frozen=True, eq=False)
class Sample:
    """Evenly spread pixels of a leaf, or of several that are rated together."""

    features: Floats  # (N, 5)
    areas: Floats  # (N,): what each stands for, in percent of the leaf

    @classmethod
    def of(cls, leaves: Sequence[LeafPixels]) -> Self:
        total = sum(np.count_nonzero(leaf.inside) * leaf.cell_px**2 for leaf in leaves) / 100
        rows, areas = [], []
        for leaf in leaves:
            interior = np.flatnonzero(leaf.interior())
            chosen = spread(interior, LEAF_PIXELS // len(leaves))
            rows.append(features(leaf.logits.ravel()[chosen], leaf.lab.reshape(-1, 3)[chosen]))
            area = leaf.cell_px**2 / total * len(interior) / max(len(chosen), 1)
            # The pixels next to the edge stand for it too.
            areas.append(area * (2 - leaf.interior(2).ravel()[chosen]))
        return cls(np.concatenate(rows), np.concatenate(areas).astype(np.float32))

    def severity_pct(self, weights: NDArray) -> float:
        return float(self.areas[self.features @ np.float32(weights) > 0].sum())

    @cached_property
    def binned(self) -> "Sample":
        """With like pixels merged, which leaves a twentieth as many to fit on."""
        codes = np.round(self.features / _BIN_WIDTHS).astype(np.int64) @ 256 ** np.arange(5)
        bins = np.unique(codes, return_inverse=True)[1]
        areas = np.bincount(bins, self.areas)
        means = [np.bincount(bins, self.areas * column) / areas for column in self.features.T]
        return Sample(np.stack(means, 1).astype("f4"), areas.astype("f4"))


def read_swatches(swatches: Swatches, lesion_classes: Iterable[str]) -> tuple[Floats, Floats]:
    """The features of healthy and of diseased pixels, as many from each file."""
    if isinstance(swatches, Mapping):
        given = [(name, str(path)) for name, paths in swatches.items() for path in as_paths(paths)]
    else:
        given = [text.partition("=")[::2] for text in swatches]
    healthy: list[Floats] = []
    diseased: list[Floats] = []
    kinds = {"leaf": healthy, "healthy": healthy}
    kinds |= {name.lower(): diseased for name in (LESION, *lesion_classes)}
    for name, file in given:
        kind = name.strip().lower()
        if kind == "background":
            console.print(f"{file} is not needed: the model finds the leaf's outline.")
        elif kind in kinds and file:
            kinds[kind].append(_swatch_features(Path(file).expanduser()))
        else:
            raise InputError(f"--swatch {name}: give leaf=FILE or lesion=FILE.")
    if not (healthy and diseased):
        raise InputError("Swatches of both kinds are needed. Give leaf=FILE and lesion=FILE.")
    return np.concatenate(healthy), np.concatenate(diseased)


def _swatch_features(path: Path) -> Floats:
    bgr = open_photo(path).pixels()
    tissue = bgr.min(2) < 255  # pure white is the canvas of a collage, or was transparent
    lab = to_lab(bgr)[tissue | ~tissue.any()]
    return features(0, lab[np.linspace(0, len(lab) - 1, SWATCH_PIXELS).astype(int)])


def spread(items: NDArray, most: int) -> NDArray:
    """Up to `most` of them, evenly spaced."""
    return items[np.linspace(0, len(items) - 1, min(most, len(items))).astype(int)]
