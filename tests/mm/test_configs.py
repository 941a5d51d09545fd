from copy import deepcopy
from pathlib import Path

import pytest
import timm
import torch
from mmengine.config import Config
from mmengine.dataset import pseudo_collate
from mmengine.evaluator import Evaluator
from mmengine.logging import MessageHub
from mmengine.model import revert_sync_batchnorm
from mmengine.optim import build_optim_wrapper
from mmengine.registry import DATASETS, MODELS, PARAM_SCHEDULERS, init_default_scope

from mm_leafdisease import InputError, config_path
from mm_leafdisease.engine.input_size import set_input_size

REPO = Path(__file__).parents[2]
SHIPPED = sorted((REPO / "configs").glob("*.py"))
PROJECTS = sorted(p for p in (REPO / "projects").rglob("*.py") if "_base_" not in p.parts)
PROJECTS.remove(REPO / "projects/mix_ins/own_data.py")  # test_own_data.py gives it its data.


@pytest.fixture(scope="module")
def build_once():
    """Each timm backbone is built once, and without the blocks that only repeat another."""
    built, create = {}, timm.create_model

    def copy(name, **options):
        key = (name, str(options))
        if key not in built:
            depth = {"layers": (1, 1, 1, 1)} if name.startswith("resnet") else {}
            built[key] = create(name, **options, **depth)
            for middle in range(3, 19) if name.startswith("xception") else ():
                built[key][f"blocks_{middle}"] = torch.nn.Identity()
        return deepcopy(built[key])

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(timm, "create_model", copy)
        yield


def check_pretrained_backbone(model):
    """Its weights are named by a tag, and it is given the normalisation they were trained with."""
    if model.backbone.get("pretrained") and "model_name" in model.backbone:
        assert "." in model.backbone.model_name
        weights = timm.get_pretrained_cfg(model.backbone.model_name)
        for key in "mean", "std":
            expected = [255 * value for value in getattr(weights, key)]
            assert model.data_preprocessor[key] == pytest.approx(expected)


@pytest.mark.parametrize("path", SHIPPED + PROJECTS, ids=lambda p: f"{p.parent.name}/{p.stem}")
def test_every_config_trains_and_is_scored(path, leaf_data, build_once):
    cfg = Config.fromfile(path)
    as_written = cfg.to_dict()
    set_input_size(cfg, cfg.input_size)
    assert cfg.to_dict() == as_written  # Training, testing and export all use one size.
    check_pretrained_backbone(cfg.model)
    set_input_size(cfg, 64 if cfg.default_scope == "mmdet" else 32)
    if cfg.model.get("decode_head", {}).get("channels", 0) > 64:
        cfg.model.decode_head.channels = 64  # No other layer depends on it.
    init_default_scope(cfg.default_scope)
    torch.manual_seed(0)
    model = revert_sync_batchnorm(MODELS.build(cfg.model))
    optimizer = build_optim_wrapper(model, cfg.optim_wrapper)
    given = {"optimizer": optimizer, "end": cfg.train_cfg.max_iters}
    schedulers = [
        PARAM_SCHEDULERS.build(phase, default_args=given)
        for phase in cfg.get("param_scheduler") or []
    ]
    photos = DATASETS.build(cfg.train_dataloader.dataset)
    unused = {name for name, weights in model.named_parameters() if weights.requires_grad}
    for name, weights in model.named_parameters():
        weights.register_post_accumulate_grad_hook(lambda _, name=name: unused.discard(name))

    for step in range(2 if "mix_ins" in path.parts else 1):
        MessageHub.get_current_instance().update_info("iter", step)
        losses = model.train_step(pseudo_collate([photos[0], photos[1]]), optimizer)
        assert 0 < losses["loss"].item() < float("inf")
        for scheduler in schedulers:
            scheduler.step()
    assert not unused  # Distributed training stops on a weight that gets no gradient.

    photos = DATASETS.build(cfg.test_dataloader.dataset)
    evaluator = Evaluator(cfg.test_evaluator)
    evaluator.dataset_meta = photos.metainfo
    with torch.no_grad():
        evaluator.process(model.eval().test_step(pseudo_collate([photos[0]])))
    assert len(evaluator.metrics[0].results) == 1


@pytest.mark.parametrize("path", SHIPPED, ids=lambda path: path.stem)
def test_shipped_configs_build_with_no_dataset_and_say_how_to_make_one(path, tmp_path, monkeypatch):
    monkeypatch.delenv("LEAF_DATA", raising=False)
    monkeypatch.chdir(tmp_path)
    cfg = Config.fromfile(config_path(path.name))
    init_default_scope(cfg.default_scope)
    assert MODELS.build(cfg.model.get("decode_head") or cfg.model.bbox_head).num_classes >= 1
    with pytest.raises(InputError, match=r"data.leaves.*leafdisease prepare"):
        DATASETS.build(cfg.train_dataloader.dataset)


@pytest.mark.parametrize("name", ["spot_aspp", "leaf_aspp"])
def test_the_cucumber_configs_as_published_have_the_papers_settings(name):
    cfg = Config.fromfile(REPO / f"projects/ls_aspp/{name}_published.py")
    assert cfg.optim_wrapper.optimizer == {"type": "Adam", "lr": 1e-4, "weight_decay": 5e-5}
    assert (cfg.train_cfg.max_iters, cfg.train_dataloader.batch_size) == (360, 4)
    assert cfg.train_dataloader.dataset.pipeline[2].scale == (224, 224)
    assert cfg.model.backbone.pretrained is False


def test_a_project_config_changes_the_input_size_everywhere():
    cfg = Config.fromfile(REPO / "projects/ls_aspp/spot_aspp_384.py")
    assert "320" not in str(cfg.to_dict()).replace(cfg.data_root, "")
    assert cfg.test_dataloader.dataset.pipeline[1].scale == (384, 384)


@pytest.mark.parametrize("side", [512, 256])
def test_the_axial_position_tables_are_as_long_as_their_map(side):
    cfg = Config.fromfile(config_path("axial_deeplabv3plus.py"))
    set_input_size(cfg, side)
    assert cfg.model.decode_head.span == side // cfg.model.backbone.output_stride


def test_an_unknown_config_lists_the_shipped_ones():
    with pytest.raises(InputError, match=r"spot\.py.*spot_aspp\.py"):
        config_path("spot.py")
