"""A stage of a model folder as a config and a checkpoint for the MM tools.

Importing a toolbox imports this module, so the modules that import one are imported late.
"""

from pathlib import Path
from typing import Any

from mmengine.config import Config
from mmengine.runner import CheckpointLoader

from mm_leafdisease.errors import InputError
from mm_leafdisease.tool.model_folder import open_model_folder

SCHEME = "leafdisease://"


def pretrained_stage(model: str | Path, stage: str) -> tuple[Config, str]:
    """The first two arguments of `init_model`, `init_detector` or an MM inferencer.

    `model` is `builtin:NAME`, or a folder or zip that `fit` wrote. The checkpoint's name,
    `leafdisease://MODEL/STAGE`, also serves as `load_from`.
    """
    return _open(str(model), stage)[0], f"{SCHEME}{model}/{stage}"


@CheckpointLoader.register_scheme(prefixes=SCHEME)
def load_stage_checkpoint(filename: str, map_location: Any = None) -> dict[str, Any]:
    from mm_leafdisease.datasets.paired_seg_dataset import palette_for

    model, _, stage = filename.removeprefix(SCHEME).rpartition("/")
    cfg, weights = _open(model, stage)
    classes = list(cfg.train_dataloader.dataset.get("metainfo", cfg)["classes"])
    names = {"classes": classes, "palette": palette_for(classes)}
    return {"state_dict": weights, "meta": {"dataset_meta": names}}


def _open(model: str, stage: Any) -> tuple[Config, dict[str, Any]]:
    from mm_leafdisease.tool.fitting.trained_stage import stored_network

    folder = open_model_folder(model)
    stored = {name: spec for name, spec in folder.manifest.stages.items() if spec.weights}
    if stage not in stored:
        raise InputError(
            f"{model} holds no trainable weights for a stage {stage!r}. "
            + (f"Choose one of {', '.join(stored)}." if stored else "Only `fit` stores them.")
        )
    cfg, weights = stored_network(folder, stage)
    if stage != "detector":
        resize = {"type": "StageResize", "side": stored[stage].side, "shape": stored[stage].shape}
        cfg.test_pipeline = [{"type": "LoadImageFromFile"}, resize, {"type": "mmseg.PackSegInputs"}]
        cfg.test_dataloader = {"dataset": {"pipeline": cfg.test_pipeline}}  # MMSegInferencer's
    return cfg, weights
