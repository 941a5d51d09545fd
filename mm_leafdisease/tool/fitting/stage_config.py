"""Shipped configs as stages of the cascade."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from mmengine.config import Config

from mm_leafdisease.datasets.leaf_data import LeafData, load_config, outlined_share
from mm_leafdisease.errors import InputError
from mm_leafdisease.tool.dataset_folder.index import view_named
from mm_leafdisease.tool.labels.truth import LabelledPhoto
from mm_leafdisease.tool.model_folder import StageName, StageSpec
from mm_leafdisease.utils.registration import config_path


def shipped_config(
    name: str,
    lesion_classes: Sequence[str] = (),
    diseases: Sequence[str] = (),
    *,
    photos: Iterable[LabelledPhoto] = (),
    data_root: Path = Path(),
) -> Config:
    """A shipped config with a head for these classes, to be trained on `photos`."""
    classes = ["background", "leaf", *lesion_classes]
    data = LeafData(str(data_root), classes, list(diseases), outlined_share(photos))
    return load_config(config_path(name), data)


def stage_spec(cfg: Config, name: StageName, source: str) -> StageSpec:
    """The input that `cfg`'s network expects: its `stage` key, or else its test loader's."""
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
        # A network trained on exact cut-outs knows only that black is background.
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
