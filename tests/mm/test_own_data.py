"""Training on images and masks in MMSeg's layout, from the weights of another model."""

import json
from pathlib import Path

import cv2
import numpy as np
import pytest
import safetensors.torch
import torch
from mmdet.apis import inference_detector, init_detector
from mmengine.config import Config
from mmengine.registry import DATASETS, RUNNERS, init_default_scope
from mmengine.runner import CheckpointLoader
from mmseg.apis import MMSegInferencer, inference_model, init_model

from mm_leafdisease import InputError, config_path
from mm_leafdisease.engine import pretrained_stage, set_dataset
from mm_leafdisease.tool.model_folder import file_name

REPO = Path(__file__).parents[2]
CLASSES = ["background", "leaf", "lesion"]


@pytest.fixture
def own_data(tmp_path):
    mask = np.zeros((40, 48), np.uint8)
    mask[5:35, 5:40], mask[10:20, 10:20] = 1, 2
    root = tmp_path / "data/my_leaves"
    for split, name in ("train", "a.jpg"), ("train", "b.PNG"), ("val", "c.jpg"):
        image, labels = root / "img_dir" / split / name, root / "ann_dir" / split / f"{name[0]}.png"
        for path, pixels in (image, np.dstack([mask * 100] * 3)), (labels, mask):
            path.parent.mkdir(parents=True, exist_ok=True)
            cv2.imwrite(str(path), pixels)
    return root


def test_the_example_config_reads_mmsegs_layout(own_data, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    cfg = Config.fromfile(REPO / "projects/mix_ins/own_data.py")
    init_default_scope("mmseg")
    loaders = cfg.train_dataloader, cfg.val_dataloader, cfg.test_dataloader
    datasets = [DATASETS.build(loader.dataset) for loader in loaders]
    assert [len(dataset) for dataset in datasets] == [2, 1, 1]
    labels = datasets[2][0]["data_samples"].gt_sem_seg.data
    assert labels.flatten().bincount().tolist() == [870, 950, 100]


def test_set_dataset_serves_a_stock_config_and_refuses_a_detector(own_data):
    cfg = Config.fromfile(config_path("yolox_leaf.py"))
    with pytest.raises(InputError, match="leafdisease prepare"):
        set_dataset(cfg, data_root=own_data, classes=CLASSES)
    base = "_base_ = 'mmseg::pspnet/pspnet_r50-d8_4xb4-80k_ade20k-512x512.py'"
    cfg = Config.fromstring(base, ".py")
    set_dataset(cfg, data_root=own_data, classes=CLASSES)
    assert cfg.model.decode_head.num_classes == cfg.model.auxiliary_head.num_classes == 3
    init_default_scope("mmseg")
    sample = DATASETS.build(cfg.val_dataloader.dataset)[0]["data_samples"]
    assert sample.gt_sem_seg.data.unique().tolist() == [0, 1, 2]


@pytest.mark.parametrize("way", ["load_from", "init_cfg"])
@pytest.mark.parametrize("runner_type", ["LeafRunner", "Runner"])
def test_fine_tuning_onto_other_classes_keeps_all_but_the_last_layer(
    segmentor, own_data, tmp_path, way, runner_type
):
    cfg = Config.fromfile(segmentor.dumped)
    set_dataset(cfg, data_root=own_data, classes=CLASSES)
    cfg.update(work_dir=str(tmp_path / "run"), runner_type=runner_type)
    cfg.merge_from_dict({"train_cfg.max_iters": 1, "randomness.seed": 1})
    if way == "load_from":
        cfg.load_from = str(segmentor.checkpoint)
    else:
        cfg.model.init_cfg = {"type": "Pretrained", "checkpoint": str(segmentor.checkpoint)}
    after = RUNNERS.build(cfg).train().state_dict()
    before = torch.load(segmentor.checkpoint)["state_dict"]
    last = "decode_head.conv_seg.weight"
    assert (len(before[last]), len(after[last])) == (4, 3)
    for key in "backbone.network.layer1.0.conv1.weight", "decode_head.bottleneck.conv.weight":
        torch.testing.assert_close(after[key], before[key], atol=1e-3, rtol=0)

    cfg.update(load_from=str(segmentor.checkpoint), custom_hooks=[])
    cfg.default_hooks.pop("guard")
    with pytest.raises(InputError, match="classes"):
        RUNNERS.build(cfg).test()


def drawn_cutout():
    """A green leaf on black, with one brown spot in a halo."""
    image = np.zeros((300, 600, 3), np.uint8)
    cv2.ellipse(image, ((300, 150), (560, 260), 0), (40, 110, 70), cv2.FILLED)
    for radius, colour in (26, (40, 150, 160)), (18, (30, 70, 130)), (6, (25, 40, 70)):
        cv2.circle(image, (400, 150), radius, colour, cv2.FILLED)
    image = cv2.blur(image, (5, 5))
    grain = cv2.resize(np.random.default_rng(0).normal(1, 0.15, (75, 150)), (600, 300))
    return (image * grain[..., None]).astype(np.uint8)  # a patch of one flat colour is a hole


def test_a_built_in_stage_predicts_through_mmsegs_apis():
    model = init_model(*pretrained_stage("builtin:coffee", "lesions"), device="cpu")
    assert model.dataset_meta["classes"] == CLASSES
    mask = inference_model(model, drawn_cutout()).pred_sem_seg.data[0]
    assert [mask[5, 5], mask[150, 200], mask[150, 400]] == [0, 1, 2]
    inferencer = MMSegInferencer(*pretrained_stage("builtin:coffee", "lesions"), device="cpu")
    assert np.array_equal(inferencer(drawn_cutout())["predictions"], mask)


def test_a_built_in_stage_starts_a_training_run(run_script, tmp_path):
    checkpoint = "leafdisease://builtin:coffee/outline"
    config = (
        REPO
        / "configs"
        / json.loads((REPO / "mm_leafdisease/builtin/coffee/manifest.json").read_bytes())["stages"][
            "outline"
        ]["config"]
    )
    options = [f"load_from={checkpoint}", "model.backbone.pretrained=False"]
    options += ["optim_wrapper.optimizer.lr=0", "val_dataloader=None", "val_cfg=None"]
    options += ["val_evaluator=None"]
    arguments = ["--work-dir", tmp_path, "--steps", 1, "--cfg-options", *options]
    run_script("tools/train.py", config, *arguments)
    key = "decode_head.conv_seg.weight"
    before = CheckpointLoader.load_checkpoint(checkpoint)["state_dict"][key]
    assert torch.equal(torch.load(tmp_path / "iter_1.pth")["state_dict"][key], before.float())


def test_a_stage_that_is_not_there_lists_those_that_are():
    with pytest.raises(InputError, match=r"'detector'. Choose one of outline, lesions"):
        pretrained_stage("builtin:coffee", "detector")


def test_a_fitted_detector_predicts_through_mmdets_apis(tmp_path):
    cfg = Config.fromfile(config_path("recipes/field_detector.py"))
    weights = init_detector(cfg, device="cpu").state_dict()
    content = safetensors.torch.save(weights)
    stage = {**cfg.stage, "config": "recipes/field_detector.py", "revision": cfg.get("revision", 1)}
    stage["weights"] = file_name("detector", ".safetensors", content)
    (tmp_path / stage["weights"]).write_bytes(content)
    (tmp_path / "manifest.json").write_text(
        json.dumps({"format": 1, "stages": {"detector": stage}})
    )

    model = init_detector(*pretrained_stage(tmp_path, "detector"), device="cpu")
    assert model.dataset_meta["classes"] == ["leaf"]
    torch.testing.assert_close(model.state_dict(), weights)
    assert inference_detector(model, drawn_cutout()).pred_instances.bboxes.shape[1] == 4
