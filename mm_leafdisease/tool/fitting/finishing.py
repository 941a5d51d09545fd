"""From trained stages to a model that can be written: export it, and fit its OOD check."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from mm_leafdisease.tool.augmentation.camera import photograph
from mm_leafdisease.tool.cascade.pipeline import Cascade
from mm_leafdisease.tool.fitting.exporting import export_stages
from mm_leafdisease.tool.fitting.ood_fitting import FOLDS, OODSample, SampleLoader, fit_ood_detector
from mm_leafdisease.tool.fitting.trained_stage import TrainedStage
from mm_leafdisease.tool.imaging.photo import open_photo
from mm_leafdisease.tool.model_folder import StageName, file_name, write_model_folder
from mm_leafdisease.utils.progress import console

OOD_SAMPLES = 400
RETAKE_PX = 512  # photos are retaken at no less than this many pixels along their length


@dataclass(frozen=True)
class FinishedModel:
    cascade: Cascade
    files: dict[str, bytes]

    def write(self, folder: Path) -> None:
        write_model_folder(folder, self.cascade.manifest, self.files)


def finish(
    stages: Mapping[StageName, TrainedStage],
    photos: Sequence[Path],
    scenes: Sequence[SampleLoader] = (),
    ood_samples: int = OOD_SAMPLES,
) -> FinishedModel:
    """`photos` are the training photos, and `scenes` further pictures of their leaves."""
    rng = np.random.default_rng(0)
    chosen = np.resize(rng.permutation(len(photos)), min(ood_samples, 24 * len(photos))).tolist()
    retakes = [
        partial(_retake, photos[number], number % FOLDS, take) for take, number in enumerate(chosen)
    ]
    everything: list[SampleLoader] = [*retakes, *scenes]
    mixed = (everything[number]().photo for number in rng.permutation(len(everything)))
    cascade, files = export_stages(stages, mixed)
    cascade.manifest.colour = not all(open_photo(photos[number]).greyscale for number in chosen)
    if set(stages) == {"detector"}:
        return FinishedModel(cascade, files)
    cascade.ood = fit_ood_detector(cascade, everything)
    if cascade.ood:
        content = cascade.ood.to_bytes()
        cascade.manifest.norms = file_name("norms", ".npy", content)
        files[cascade.manifest.norms] = content
    else:
        console.print("Too few leaves were found: none will be flagged unfamiliar.")
    return FinishedModel(cascade, files)


def _retake(path: Path, fold: int, take: int) -> OODSample:
    """Every other time, the photo as another light or camera would have given it."""
    photo = open_photo(path)
    rng = np.random.default_rng(take)
    if rng.random() < 0.5:
        return OODSample(photo, fold)
    pixels = photo.pixels(RETAKE_PX / max(photo.size))
    retaken = photograph(rng, np.rot90(pixels, take).copy(), outdoors=False)
    return OODSample(open_photo(retaken), fold)
