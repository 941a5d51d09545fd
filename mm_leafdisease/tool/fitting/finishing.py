"""From trained stages to a model that can be written: export it, and fit its OOD check."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from mm_leafdisease.tool.augmentation.camera import photograph
from mm_leafdisease.tool.cascade.ood import OODDetector
from mm_leafdisease.tool.cascade.pipeline import Cascade
from mm_leafdisease.tool.fitting.exporting import export_stages
from mm_leafdisease.tool.fitting.kept_stages import KeptStages
from mm_leafdisease.tool.fitting.ood_fitting import FOLDS, OODSample, SampleLoader, fit_ood_detector
from mm_leafdisease.tool.fitting.time_budget import NO_DEADLINE, Deadline
from mm_leafdisease.tool.fitting.trained_stage import TrainedStage
from mm_leafdisease.tool.imaging.photo import open_photo
from mm_leafdisease.tool.model_folder import StageName, file_name, write_model_folder
from mm_leafdisease.utils.progress import console

OOD_SAMPLES = 400
OOD_TIME_SHARE = 0.7  # of what is left; the rest is for the lesion threshold
AUGMENTED_PX = 512  # the least length of an augmented photo


@dataclass(frozen=True)
class FinishedModel:
    cascade: Cascade
    files: dict[str, bytes]

    def write(self, folder: Path) -> None:
        write_model_folder(folder, self.cascade.manifest, self.files)


def finish(
    stages: Mapping[StageName, TrainedStage],
    photos: Sequence[Path],
    *,
    samples: int = OOD_SAMPLES,
    kept: KeptStages | None = None,
    deadline: Deadline = NO_DEADLINE,
) -> FinishedModel:
    """`photos` are the training photos.

    A stage whose spec names a shipped config is stored with its weights, for `fit --from`.
    """
    rng = np.random.default_rng(0)
    chosen = np.resize(rng.permutation(len(photos)), min(samples, 24 * len(photos))).tolist()
    loaders: list[SampleLoader] = [
        partial(_augmented, photos[number], number % FOLDS, seed)
        for seed, number in enumerate(chosen)
    ]
    cascade, files = export_stages(stages, (load().photo for load in loaders), kept)
    cascade.manifest.colour = not all(open_photo(photos[number]).greyscale for number in chosen)
    if kept and "lesions" in kept.names:
        cascade.manifest.colour = kept.folder.manifest.colour
    if cascade.manifest.norms:
        cascade.ood = OODDetector.from_bytes(files[cascade.manifest.norms])
    if cascade.ood or cascade.stages == {"detector"}:
        return FinishedModel(cascade, files)
    cascade.ood = fit_ood_detector(cascade, loaders, deadline.share(OOD_TIME_SHARE))
    if cascade.ood:
        content = cascade.ood.to_bytes()
        cascade.manifest.norms = file_name("norms", ".npy", content)
        files[cascade.manifest.norms] = content
    else:
        console.print("Too few leaves were found: none will be flagged unfamiliar.")
    return FinishedModel(cascade, files)


def _augmented(path: Path, fold: int, seed: int) -> OODSample:
    """Every other time, the photo as another light or camera would have given it."""
    photo = open_photo(path)
    rng = np.random.default_rng(seed)
    if rng.random() < 0.5:
        return OODSample(photo, fold)
    pixels = photo.pixels(AUGMENTED_PX / max(photo.size))
    changed = photograph(rng, np.rot90(pixels, seed).copy(), outdoors=False)
    return OODSample(open_photo(changed), fold)
