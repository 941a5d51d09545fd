"""Point a segmentor's config at images and masks in MMSeg's own layout."""

from collections.abc import Sequence
from pathlib import Path

from mmengine.config import Config, ConfigDict

from mm_leafdisease.errors import InputError

SPLITS = {"train_dataloader": "train", "val_dataloader": "val", "test_dataloader": "val"}


def set_dataset(
    cfg: Config | ConfigDict,
    *,
    data_root: str | Path,
    classes: Sequence[str],
    img_dir: str = "img_dir/{split}",
    ann_dir: str = "ann_dir/{split}",
) -> None:
    """Set every loader and each head's class count. Inside a config file, pass `_base_`.

    `{split}` becomes train or val. `classes` name the mask values from 0 up.
    """
    if isinstance(classes, str) or len(classes) < 2:
        raise InputError(f"classes is {classes!r}. List two or more, starting with mask value 0.")
    data_root = str(Path(data_root).expanduser().absolute())
    for name, split in SPLITS.items():
        if cfg.get(name):
            cfg[name].dataset = {
                "type": "PairedSegDataset",
                "data_root": data_root,
                "data_prefix": {
                    "img_path": img_dir.format(split=split),
                    "seg_map_path": ann_dir.format(split=split),
                },
                "metainfo": {"classes": list(classes)},
                "test_mode": split != "train",
                "pipeline": _pipeline(cfg, cfg[name].dataset),
            }
    auxiliary = cfg.model.get("auxiliary_head") or []
    for head in cfg.model.decode_head, *(auxiliary if isinstance(auxiliary, list) else [auxiliary]):
        head.num_classes = len(classes)
    cfg["data_root"], cfg["classes"] = data_root, list(classes)


def _pipeline(cfg: Config | ConfigDict, dataset: ConfigDict) -> list[dict]:
    while "dataset" in dataset:  # such as RepeatDataset
        dataset = dataset.dataset
    loaders = [step for step in dataset.get("pipeline", ()) if "LoadAnnotations" in step.type]
    if not loaders or cfg.model.get("decode_head", {}).get("type") in (None, "DiseaseHead"):
        raise InputError(
            "set_dataset needs a segmentor that loads masks from files. For this config, make a "
            "dataset folder with `leafdisease prepare`."
        )
    for step in loaders:
        step.pop("reduce_zero_label", None)  # That was a property of the other dataset.
    return dataset.pipeline
