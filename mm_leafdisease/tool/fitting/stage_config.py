"""Shipped configs as stages of the cascade."""

import os
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from unittest.mock import patch

from mmengine.config import Config

from mm_leafdisease.errors import InputError
from mm_leafdisease.tool.dataset_folder.index import DatasetIndex, view_named
from mm_leafdisease.tool.model_folder import StageName, StageSpec
from mm_leafdisease.tool.own_output import DATASET_INDEX
from mm_leafdisease.utils.registration import config_path


def config_for(name: str, dataset: Path) -> Config:
    """A shipped config, set to a dataset folder."""
    with patch.dict(os.environ, LEAF_DATA=str(dataset)):
        return Config.fromfile(str(config_path(name)))


def shipped_config(name: str, lesion_classes: Sequence[str], diseases: Sequence[str]) -> Config:
    """A shipped config with a head for these classes, where there is no dataset."""
    index = DatasetIndex(lesion_classes=tuple(lesion_classes), diseases=tuple(diseases), photos=())
    with TemporaryDirectory() as folder:
        Path(folder, DATASET_INDEX).write_text(index.model_dump_json(), encoding="utf-8")
        return config_for(name, Path(folder))


def stage_spec(cfg: Config, name: StageName, source: str) -> StageSpec:
    """What the network of `cfg` must be shown: its `stage` key, or else as in its test loader."""
    model = cfg.get("model", {})
    head = model.get("bbox_head" if name == "detector" else "decode_head", {}).get("type")
    needed = {"detector": "YOLOXHead", "classifier": "DiseaseHead"}.get(name)
    if head is None or (head != needed if needed else head == "DiseaseHead"):
        raise InputError(
            f"{source} cannot be the {name} stage, which needs {needed or 'a segmentor'}."
        )
    spec = StageSpec(**(cfg.get("stage") or _as_tested(cfg, name, source)))
    spec.revision = cfg.get("revision", 1)
    if name == "lesions":
        # A network trained on exact cut-outs has only learnt that black is background.
        knows = cfg.get("stage", {}).get("knows_outline", spec.view != "cutout")
        outlined = cfg.get("lesions_outlined", "all")
        spec.knows_outline = knows and outlined == "all"
        if outlined == "none":
            spec.view = "box"  # it never saw a blanked background
    return spec


def _as_tested(cfg: Config, name: StageName, source: str) -> dict[str, Any]:
    dataset = cfg.test_dataloader.dataset
    resizes = [step for step in dataset.pipeline if step.type.endswith("Resize")]
    if not resizes:
        raise InputError(
            f"{source} does not say what size its network sees. "
            'Add a line such as stage = dict(view="cutout", side=512, shape="stretch").'
        )
    return {
        "view": view_named(
            dataset.get("view", "photo" if name in ("detector", "outline") else "box")
        ),
        "side": min(resizes[0].scale),
        "shape": "pad" if resizes[0].get("keep_ratio") else "stretch",
    }
