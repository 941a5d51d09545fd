import json
import os
import socket
import subprocess
import sys
from pathlib import Path

import cv2
import mmdet
import mmseg
import numpy as np
import pytest
import torch
from mmdet.apis import DetInferencer, inference_detector, init_detector
from mmengine.config import Config
from mmengine.registry import RUNNERS
from mmseg.apis import MMSegInferencer, inference_model, init_model

from mm_leafdisease import InputError

REPO = Path(__file__).parents[2]
SAVE_EACH_RANK = """
import torch
from mmengine.hooks import Hook
from mmengine.registry import HOOKS

@HOOKS.register_module()
class SaveEachRank(Hook):
    def after_train(self, runner):
        weights = torch.cat([tensor.flatten() for tensor in runner.model.parameters()])
        losses = runner.message_hub.get_scalar("train/loss").data[0].tolist()
        torch.save(dict(weights=weights, losses=losses), f"{runner.work_dir}/rank_{runner.rank}.pt")
"""


def stock(toolbox, script):
    return Path(toolbox.__file__).parent / ".mim/tools" / script


def logged_scores(work_dir):
    return json.loads(max(work_dir.glob("*/*.json")).read_text())


def test_training_validates_saves_and_dumps_literal_classes(segmentor, leaf_dataset):
    written = {path.name for path in segmentor.work_dir.iterdir()}
    assert {"iter_2.pth", "iter_4.pth", "loss_curves.png", "tiny.py"} <= written
    assert any(name.startswith("best_mIoU") for name in written)
    assert not any(name.endswith(".partial") for name in written)
    assert "LEAF_DATA" not in segmentor.dumped.read_text()
    lesions = json.loads((leaf_dataset / "dataset.json").read_text())["lesion_classes"]
    assert Config.fromfile(segmentor.dumped).classes == ["background", "leaf", *lesions]


def test_our_test_script_and_mmsegs_agree(segmentor, run_script, tmp_path):
    for name, script in (("ours", "tools/test.py"), ("stock", stock(mmseg, "test.py"))):
        folder = tmp_path / name
        outputs = ("--work-dir", folder, "--out", folder / "masks", "--show-dir", folder / "shown")
        run_script(script, segmentor.config, segmentor.checkpoint, *outputs)
        assert list((folder / "masks").glob("*.png"))
        assert list((folder / "shown").rglob("*.png"))
    ours, theirs = logged_scores(tmp_path / "ours"), logged_scores(tmp_path / "stock")
    assert ours["mIoU"] == theirs["mIoU"]
    assert {"PA", "MPA", "FWIoU", "IoU.leaf", "lesion_IoU", "mIoU.rust"} <= ours.keys()

    harder = ("--work-dir", tmp_path / "crop", "--condition", "crop")
    run_script("tools/test.py", segmentor.config, segmentor.checkpoint, *harder)
    assert logged_scores(tmp_path / "crop")["PA"] != ours["PA"]


def test_mmsegs_training_script_trains_and_falls_back_from_amp(segmentor, run_script, tmp_path):
    options = ("--amp", "--cfg-options", "train_cfg.max_iters=1")
    run_script(stock(mmseg, "train.py"), segmentor.config, "--work-dir", tmp_path, *options)
    assert (tmp_path / "iter_1.pth").is_file()


def test_mmdets_scripts_and_ours_run_the_detector(detector, run_script, tmp_path):
    options = ("--cfg-options", "train_cfg.max_iters=1")
    run_script(stock(mmdet, "train.py"), detector.config, "--work-dir", tmp_path, *options)
    assert (tmp_path / "iter_1.pth").is_file()
    trained = (detector.config, detector.checkpoint, "--work-dir")
    run_script(stock(mmdet, "test.py"), *trained, tmp_path / "stock")
    outputs = ("--out", tmp_path / "out", "--show-dir", tmp_path / "shown")
    run_script("tools/test.py", *trained, tmp_path / "ours", *outputs)
    for name in ("stock", "ours"):
        assert "coco/bbox_mAP_50" in logged_scores(tmp_path / name)
    assert json.loads((tmp_path / "out/boxes.bbox.json").read_text())
    assert list((tmp_path / "shown").rglob("*.png"))


def test_yolox_phases_follow_a_changed_length(detector):
    history = torch.load(detector.checkpoint)["message_hub"]["log_scalars"]
    rates = history["train/lr"].data[0]
    assert (len(rates), rates[-1] / rates[0]) == (12, pytest.approx(0.05))
    assert len(history["train/loss_l1"].data[0]) == 1


def test_yoloxs_workers_stop_mixing_photos_in_the_last_phase(detector, tmp_path):
    cfg = Config.fromfile(detector.dumped)
    cfg.merge_from_dict(
        {
            "work_dir": str(tmp_path),
            "train_cfg.max_iters": 4,
            "custom_hooks.0.last_share": 0.75,
            "train_dataloader.num_workers": 1,
            "train_dataloader.persistent_workers": True,
        }
    )
    runner, shapes = RUNNERS.build(cfg), []
    runner.model.data_preprocessor.register_forward_pre_hook(
        lambda _, given: shapes.append(given[0]["data_samples"][0].scale_factor)
    )
    runner.train()
    assert shapes[0] == (1, 1)  # A mosaic is made at the input's size.
    assert shapes[3] == (0.25, 0.25)


@pytest.mark.parametrize("detector_first", [True, False])
def test_both_toolboxes_infer_in_one_process(segmentor, detector, leaf_dataset, detector_first):
    loaders = [
        lambda: init_model(str(segmentor.dumped), str(segmentor.checkpoint), device="cpu"),
        lambda: init_detector(str(detector.dumped), str(detector.checkpoint), device="cpu"),
    ]
    order = -1 if detector_first else 1
    lesions, boxes = [load() for load in loaders[::order]][::order]
    path = str(next((leaf_dataset / "outlines/val/images").iterdir()))
    sources = (cv2.imread(path), path)
    masks = [inference_model(lesions, source).pred_sem_seg.data for source in sources]
    found = [inference_detector(boxes, source).pred_instances.bboxes for source in sources]
    assert masks[0].shape == (1, 192, 256)
    assert torch.equal(*masks)
    assert len(found[0])
    assert torch.equal(*found)
    assert boxes.dataset_meta["classes"] == ("leaf",)


def test_the_toolboxes_inferencers_run_our_checkpoints(segmentor, detector):
    photo = np.zeros((45, 71, 3), np.uint8)
    lesions = MMSegInferencer(str(segmentor.dumped), str(segmentor.checkpoint), device="cpu")
    boxes = DetInferencer(str(detector.dumped), str(detector.checkpoint), device="cpu")
    assert lesions(photo)["predictions"].shape == (45, 71)
    assert set(boxes(photo)["predictions"][0]["labels"]) == {0}


def test_a_checkpoint_is_refused_by_a_config_with_other_classes(segmentor, monkeypatch, tmp_path):
    monkeypatch.setenv("LEAF_DATA", str(tmp_path))
    with pytest.raises(InputError, match="4 classes, but the config has 3"):
        init_model(str(segmentor.config), str(segmentor.checkpoint), device="cpu")


def test_a_short_run_saves_once_and_the_classifier_writes_its_predictions(run_script, tmp_path):
    config = REPO / "configs/resnet101_classifier.py"
    options = ["--work-dir", tmp_path, "--cfg-options", "model.backbone.model_name=test_resnet"]
    options += ["model.backbone.pretrained=False", "model.decode_head.in_channels=96"]
    options += ["train_dataloader.batch_size=2", "train_dataloader.num_workers=0"]
    run_script("tools/train.py", config, "--steps", 3, *options)
    assert [path.name for path in tmp_path.glob("*.pth")] == ["iter_3.pth"]
    run_script("tools/test.py", config, tmp_path / "iter_3.pth", "--out", tmp_path, *options)
    header, *rows = (tmp_path / "diseases.csv").read_text("utf-8-sig").splitlines()
    assert header == "image,labelled,predicted"
    right = [row.split(",")[1] == row.split(",")[2] for row in rows]
    assert logged_scores(tmp_path)["disease_accuracy"] == pytest.approx(100 * np.mean(right))


def test_a_recipes_config_is_validated_and_tested(run_script, tmp_path, capsys):
    config = REPO / "configs/recipes/plain_outline.py"
    options = ["--work-dir", tmp_path, "--cfg-options", "model.backbone.pretrained=False"]
    run_script("tools/train.py", config, "--steps", 1, *options)
    trained = (config, tmp_path / "iter_1.pth")
    run_script("tools/test.py", *trained, *options)
    assert "IoU.leaf" in logged_scores(tmp_path)
    with pytest.raises(SystemExit):
        run_script("tools/test.py", *trained, "--condition", "crop", *options)
    assert "leafdisease evaluate --robustness" in capsys.readouterr().err


def test_with_no_dataset_the_script_says_how_to_make_one(segmentor, run_script, tmp_path, capsys):
    with pytest.raises(SystemExit) as stop:
        run_script("tools/train.py", segmentor.config, "--work-dir", tmp_path, data=tmp_path / "no")
    assert stop.value.code == 2
    assert "leafdisease prepare LABELS" in capsys.readouterr().err


def test_compare_writes_a_table_and_resumes(segmentor, run_script, tmp_path, capsys):
    other = tmp_path / "focal.py"
    other.write_text(
        f"_base_ = {str(segmentor.config)!r}\n"
        "model = dict(decode_head=dict(loss_decode=dict(type='LeafFocalLoss')))"
    )
    out = tmp_path / "out"

    def compare(*configs, steps=1):
        run_script("tools/compare.py", *configs, "--work-dir", out, "--steps", steps)
        return (out / "table.md").read_text().splitlines()

    compare(segmentor.config)
    done = out / "tiny/seed_0"
    (done / "scores.json").unlink()  # As if it had been killed while scoring.
    trained_at = (done / "iter_1.pth").stat().st_mtime_ns
    table = compare(segmentor.config, other)
    assert (done / "iter_1.pth").stat().st_mtime_ns == trained_at
    assert "Lesion IoU | Two-class mIoU | Two-class FWIoU | mIoU | FWIoU | PA | MPA |" in table[0]
    assert f"| {json.loads((done / 'scores.json').read_text())['mIoU']:.1f} |" in table[2]
    assert table[3].startswith("| focal | 1 | 1 |")
    assert compare(segmentor.config, other) == table
    with pytest.raises(SystemExit):
        compare(segmentor.config, steps=2)
    assert "other settings or data" in capsys.readouterr().err


@pytest.mark.skipif(sys.platform != "linux" or torch.cuda.is_available(), reason="gloo on Linux")
def test_two_cpu_processes_train_one_model(segmentor, tmp_path):
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    environment = {"PYTHON": sys.executable, "PORT": str(port), "GLOO_SOCKET_IFNAME": "lo"}
    (tmp_path / "save_each_rank.py").write_text(SAVE_EACH_RANK)
    cfg = Config.fromfile(segmentor.dumped)
    cfg.model.decode_head.norm_cfg.type = "SyncBN"
    cfg.randomness.diff_rank_seed = True
    cfg.custom_imports.imports.append("save_each_rank")
    cfg.custom_hooks.append({"type": "SaveEachRank"})
    cfg.dump(tmp_path / "two.py")
    environment["PYTHONPATH"] = os.pathsep.join([str(tmp_path), str(REPO)])
    subprocess.run(
        [REPO / "tools/dist_train.sh", tmp_path / "two.py", "2", "--work-dir", tmp_path],
        env={**os.environ, **environment, "MASTER_ADDR": "127.0.0.1", "NNODES": "1"},
        check=True,
    )
    assert "mIoU" in next(tmp_path.glob("*/*.log")).read_text()
    first, second = (torch.load(tmp_path / f"rank_{rank}.pt") for rank in (0, 1))
    assert first["losses"] != second["losses"]  # They saw different photos,
    assert first["weights"].isfinite().all()
    assert torch.equal(first["weights"], second["weights"])  # and took the same steps.


def test_the_count_chart_tells_missed_leaves_from_extra_ones(run_script, tmp_path):
    rows = ["photo,status", "a.jpg,matched", "a.jpg,missed", "b.jpg,matched", *["c.jpg,extra"] * 2]
    (tmp_path / "leaf_scores.csv").write_text("\n".join(rows))
    run_script("tools/count_chart.py", tmp_path)
    assert "1 of 3 leaves missed, 2 extra" in (tmp_path / "counts.svg").read_text()
