"""A trained MM model with what the cascade needs to know of it."""

import threading
import warnings
from collections.abc import Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import safetensors.torch
import torch
from mmdet.utils import register_all_modules as register_mmdet
from mmengine.config import Config
from mmengine.model import revert_sync_batchnorm
from mmengine.registry import MODELS, DefaultScope
from mmseg.utils import register_all_modules as register_mmseg

from mm_leafdisease.errors import InputError
from mm_leafdisease.tool.cascade.pipeline import Cascade
from mm_leafdisease.tool.cascade.stage import Outputs, Stage
from mm_leafdisease.tool.fitting.export_wrapper import ExportWrapper
from mm_leafdisease.tool.fitting.stage_config import shipped_config, stage_spec
from mm_leafdisease.tool.model_folder import Manifest, ModelFolder, StageName, StageSpec
from mm_leafdisease.tool.structures import FIRST_LESION, Pixels
from mm_leafdisease.utils.registration import config_of_revision

GPU_BATCH = 32
_SCOPE_LOCK = threading.Lock()  # the default scope is one for the whole process


@dataclass(frozen=True)
class TrainedStage:
    spec: StageSpec
    network: ExportWrapper
    lesion_classes: tuple[str, ...] = ()
    diseases: tuple[str, ...] = ()

    def weights(self) -> bytes:
        """For the model folder. Kernels in half precision halve its size."""
        return weights_of(self.network.model, kernel_type=torch.float16)

    def in_torch(self, device: str = "cpu") -> Stage:
        network = self.network.to(device).eval()

        def run(batch: Pixels) -> Outputs:
            with torch.inference_mode():
                outputs = network(torch.from_numpy(batch).to(device))
            return {name: values.float().cpu().numpy() for name, values in outputs.items()}

        return Stage(self.spec, run, 1 if device == "cpu" else GPU_BATCH)


def weights_of(model: torch.nn.Module, kernel_type: torch.dtype = torch.float32) -> bytes:
    return safetensors.torch.save(
        {
            name: (values.to(kernel_type) if values.ndim == 4 else values).cpu().contiguous()
            for name, values in model.state_dict().items()
        }
    )


def build_network(cfg: Config, name: StageName, weights: Mapping[str, Any]) -> ExportWrapper:
    """The config's model with exactly these weights; nothing is fetched."""
    model_cfg = deepcopy(cfg.model)
    if "pretrained" in model_cfg.backbone:
        model_cfg.backbone.pretrained = False
    model_cfg.pop("pretrained", None)
    register_mmdet(init_default_scope=False)
    register_mmseg(init_default_scope=False)
    scope = DefaultScope.overwrite_default_scope(cfg.default_scope)
    with _SCOPE_LOCK, scope, warnings.catch_warnings(action="ignore"):
        model = revert_sync_batchnorm(MODELS.build(model_cfg))
    model.load_state_dict(weights)
    return ExportWrapper(model, name, hidden="hidden leaf" in cfg.get("classes", ())).eval()


def stored_network(folder: ModelFolder, name: StageName) -> tuple[Config, dict[str, Any]]:
    """A stage's weights, and the shipped config that they fit."""
    manifest, spec = folder.manifest, folder.manifest.stages[name]
    assert spec.config and spec.weights
    config = config_of_revision(spec.config, spec.revision)
    cfg = shipped_config(config, manifest.lesion_classes, manifest.diseases)
    weights = safetensors.torch.load(folder.read(spec.weights))
    if "classifier" in manifest.stages:  # which names the diseases in its place
        weights = {k: v for k, v in weights.items() if not k.startswith("auxiliary_head.")}
    if not any(key.startswith("auxiliary_head.") for key in weights):
        cfg.model.pop("auxiliary_head", None)
    return cfg, weights


def load_trained_stage(folder: ModelFolder, name: StageName) -> TrainedStage:
    cfg, weights = stored_network(folder, name)
    return TrainedStage(folder.manifest.stages[name], build_network(cfg, name, weights))


def load_checkpoints(
    given: Mapping[StageName, Sequence[str | Path] | None],
) -> dict[StageName, TrainedStage]:
    """Stages from (config, checkpoint) pairs made with the stock tools."""
    stages = {name: _load_checkpoint(name, *pair) for name, pair in given.items() if pair}
    if not stages:
        raise InputError("No stage was given. Name a config and a checkpoint for at least one.")
    return stages


def manifest_of(stages: Mapping[StageName, TrainedStage]) -> Manifest:
    namer = stages.get("classifier") or stages.get("lesions")
    return Manifest(
        stages={name: stage.spec for name, stage in stages.items()},
        lesion_classes=stages["lesions"].lesion_classes if "lesions" in stages else (),
        diseases=namer.diseases if namer else (),
    )


def torch_cascade(stages: Mapping[StageName, TrainedStage], device: str = "cpu") -> Cascade:
    networks = {name: stage.in_torch(device) for name, stage in stages.items()}
    return Cascade(manifest_of(stages), networks, name="checkpoints")


def _load_checkpoint(name: StageName, config: str | Path, checkpoint: str | Path) -> TrainedStage:
    for path in config, checkpoint:
        if not Path(path).is_file():
            raise InputError(f"{path}: no such file. Give the {name} config, then its checkpoint.")
    cfg = Config.fromfile(str(config))
    spec = stage_spec(cfg, name, str(config))
    try:
        stored = torch.load(checkpoint, map_location="cpu", weights_only=True)
    except Exception as error:  # torch has no one error type for a bad file
        raise InputError(
            f"{checkpoint} is damaged, or holds more than weights. Save the checkpoint again."
        ) from error
    try:
        network = build_network(cfg, name, stored.get("state_dict", stored))
    except RuntimeError as error:
        raise InputError(
            f"{checkpoint} is not of the network in {config}. "
            "Use the config that training wrote beside the checkpoint."
        ) from error
    names = stored.get("meta", {}).get("dataset_meta") or cfg
    lesion_classes = tuple(names.get("classes", ()))[FIRST_LESION:] if name == "lesions" else ()
    if name == "lesions" and len(lesion_classes) != max(
        network.model.num_classes - FIRST_LESION, 1
    ):
        raise InputError(
            f"{checkpoint} does not name its classes as background, leaf, then the lesion classes. "
            "Train the lesion stage on the `cutout` or `box` view of `leafdisease prepare`."
        )
    diseases = tuple(names.get("diseases", ()))
    if len(diseases) < 2 and hasattr(network.model, "auxiliary_head"):
        del network.model.auxiliary_head  # it had no names to tell apart
    return TrainedStage(spec, network, lesion_classes, diseases)
