"""The cascade, for use from Python."""

import os
import shutil
from collections.abc import Mapping
from importlib.util import find_spec
from pathlib import Path
from typing import Self

import numpy as np

from mm_leafdisease.errors import InputError
from mm_leafdisease.tool.cascade.ood import OODDetector
from mm_leafdisease.tool.cascade.openvino_network import OpenVinoNetwork
from mm_leafdisease.tool.cascade.pipeline import Cascade
from mm_leafdisease.tool.cascade.stage import Stage
from mm_leafdisease.tool.imaging.photo import Photo, open_photo
from mm_leafdisease.tool.model_folder import ModelFolder, StageName, open_model_folder
from mm_leafdisease.tool.structures import FIRST_LESION, PhotoResult, Pixels

Checkpoint = tuple[str | Path, str | Path]  # a config, and a checkpoint trained with it


class CascadeInferencer:
    """Measures every leaf in a photo. One instance may be called from many threads.

    >>> result = CascadeInferencer("model")("photo.jpg")
    >>> [leaf.severity_pct for leaf in result.leaves]

    `model` is a model folder, a zip of one, or `builtin:NAME`. `device` is `cpu` (the exported
    stages, without torch) or `cuda`; by default, CUDA where there is one.
    """

    def __init__(self, model: str | Path, *, device: str | None = None) -> None:
        bundle = open_model_folder(model)
        manifest = bundle.manifest
        device = device or _default_device()
        stages = {name: _stage(bundle, name, device) for name in manifest.stages}
        norms = OODDetector.from_bytes(bundle.read(manifest.norms)) if manifest.norms else None
        self._adopt(Cascade(manifest, stages, norms), bundle.name)

    @classmethod
    def from_checkpoints(
        cls,
        *,
        detector: Checkpoint | None = None,
        outline: Checkpoint | None = None,
        lesions: Checkpoint | None = None,
        classifier: Checkpoint | None = None,
        device: str | None = None,
    ) -> Self:
        """Link stages trained with the stock tools, each a (config, checkpoint) pair, in torch."""
        from mm_leafdisease.tool.fitting.trained_stage import load_checkpoints, torch_cascade

        given: Mapping[StageName, Checkpoint | None] = {
            "detector": detector,
            "outline": outline,
            "lesions": lesions,
            "classifier": classifier,
        }
        cascade = torch_cascade(load_checkpoints(given), device or _default_device())
        return cls.from_cascade(cascade, "checkpoints")

    @classmethod
    def from_cascade(cls, cascade: Cascade, name: str) -> Self:
        inferencer = cls.__new__(cls)
        inferencer._adopt(cascade, name)
        return inferencer

    def _adopt(self, cascade: Cascade, name: str) -> None:
        self._cascade = cascade
        self.name = name
        self.lesion_classes = cascade.manifest.lesion_classes
        self.diseases = cascade.manifest.diseases
        self.learnt_from = frozenset(cascade.manifest.learnt_from)
        self.stages: set[str] = set(cascade.networks)
        if "lesions" in self.stages and cascade.networks["lesions"].spec.knows_outline:
            self.stages.add("outline")
        if self.diseases:
            self.stages.add("classifier")

    def __call__(self, photo: str | Path | Pixels | Photo) -> PhotoResult:
        """Measure a file, or a (height, width, 3) BGR array."""
        return self._cascade.measure(_opened(photo))

    def detect(self, photo: str | Path | Pixels | Photo) -> tuple[np.ndarray, np.ndarray]:
        """The detector's (N, 4) boxes and their scores, faint ones too."""
        return self._cascade.find_boxes(_opened(photo))


def _opened(photo: str | Path | Pixels | Photo) -> Photo:
    return photo if isinstance(photo, Photo) else open_photo(photo)


def _default_device() -> str:
    # Asking torch takes seconds, so it is only asked where there is an NVIDIA driver.
    if shutil.which("nvidia-smi") and find_spec("torch") and find_spec("mmseg"):
        import torch

        if torch.cuda.is_available():
            return f"cuda:{int(os.environ.get('LOCAL_RANK', 0)) % torch.cuda.device_count()}"
    return "cpu"


def _stage(bundle: ModelFolder, name: StageName, device: str) -> Stage:
    spec = bundle.manifest.stages[name]
    if device != "cpu" and spec.config and spec.weights:
        from mm_leafdisease.tool.fitting.trained_stage import load_bundled

        return load_bundled(bundle, name).in_torch(device)
    if spec.onnx is None:
        raise InputError(f"{bundle.root} is damaged (a stage has no ONNX file): copy it again.")
    network = OpenVinoNetwork(bundle.read(spec.onnx), spec.precision)
    named = {"diseases": len(bundle.manifest.diseases)}
    if name == "lesions":
        named["logits"] = FIRST_LESION + len(bundle.manifest.lesion_classes)
    if any(network.channels(output) not in (None, count) for output, count in named.items()):
        raise InputError(
            f"{bundle.root} is damaged (its names do not fit the {name} stage): copy it again."
        )
    return Stage(spec, network)
