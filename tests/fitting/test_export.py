from pathlib import Path

import numpy as np
import pytest
from mm.conftest import detector, run_script, segmentor  # noqa: F401
from pytest import approx
from typer.testing import CliRunner

from mm_leafdisease import CascadeInferencer
from mm_leafdisease.tool.cascade.onnx_network import OnnxNetwork
from mm_leafdisease.tool.cli.main import app
from mm_leafdisease.tool.fitting import exporting
from mm_leafdisease.tool.fitting.trained_stage import load_checkpoints
from mm_leafdisease.tool.imaging.photo import open_photo
from mm_leafdisease.tool.model_folder import open_model_folder


@pytest.fixture
def pairs(detector, segmentor):  # noqa: F811
    return {
        "detector": (detector.dumped, detector.checkpoint),
        "lesions": (segmentor.dumped, segmentor.checkpoint),
    }


def export(pairs, photos, out):
    stages = [str(word) for name, pair in pairs.items() for word in (f"--{name}", *pair)]
    return CliRunner().invoke(app, ["export", "--photos", str(photos), "--out", str(out), *stages])


def test_stock_checkpoints_become_a_model_that_needs_no_config(pairs, leaf_dataset, tmp_path):
    run = export(pairs, leaf_dataset / "lesions/val/images", tmp_path)
    assert run.exit_code == 0, run.output
    folder = open_model_folder(tmp_path)
    assert folder.manifest.lesion_classes == ("blight", "rust")
    for name, stage in load_checkpoints(pairs).items():
        spec = folder.manifest.stages[name]
        assert (spec.config, spec.weights) == (None, None)
        batch = np.random.default_rng(0).integers(0, 255, (2, spec.side, spec.side, 3), np.uint8)
        exported = OnnxNetwork(exporting.to_onnx(stage))(batch)
        for key, expected in stage.in_torch().network(batch).items():
            assert exported[key] == approx(expected, rel=1e-3, abs=1e-3)


def test_an_outline_networks_lesion_classes_do_not_mean_hidden(pairs):
    (stage,) = load_checkpoints({"outline": pairs["lesions"]}).values()
    (outputs,) = stage.in_torch().run([np.zeros((32, 32, 3), np.uint8)])
    assert set(outputs) == {"logits", "embedding"}


def test_a_folder_without_photos_is_refused(pairs, tmp_path):
    run = export(pairs, tmp_path, tmp_path / "model")
    assert (run.exit_code, "--photos holds no photos" in run.output) == (2, True)


def test_our_boxes_are_mmdets(pairs, drawn_labels):
    from mmdet.apis import inference_detector, init_detector

    pixels = open_photo(drawn_labels / "leaf_0_000.jpg").pixels()[64:128, 96:160].copy()
    theirs = inference_detector(init_detector(*map(str, pairs["detector"]), device="cpu"), pixels)
    (ours,) = load_checkpoints({"detector": pairs["detector"]})["detector"].in_torch().run([pixels])
    best = ours["scores"].argmax()
    assert ours["scores"][best] == approx(theirs.pred_instances.scores[0].item(), rel=1e-4)
    assert ours["boxes"][best] == approx(theirs.pred_instances.bboxes[0].numpy(), abs=1e-2)


def test_a_cascade_is_built_from_checkpoints(pairs, drawn_labels):
    cascade = CascadeInferencer.from_checkpoints(lesions=pairs["lesions"], device="cpu")
    (leaf,) = cascade(drawn_labels / "leaf_0_000.jpg").leaves
    assert (set(leaf.lesion_areas_px), leaf.severity_pct) == ({"blight", "rust"}, None)


def test_a_model_that_drifts_is_refused(pairs, drawn_labels, tmp_path, monkeypatch):
    to_onnx = exporting.to_onnx

    def skewed(stage):
        stage.network.model.decode_head.conv_seg.bias.data[0] += 1
        return to_onnx(stage)

    monkeypatch.setattr(exporting, "to_onnx", skewed)
    run = export({"lesions": pairs["lesions"]}, drawn_labels, tmp_path)
    assert (run.exit_code, "differs from torch" in run.output) == (2, True)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("choose", "words"),
    [
        (lambda pairs: {}, "No stage was given"),
        (lambda pairs: {"detector": pairs["lesions"]}, "cannot be the detector stage"),
        (
            lambda pairs: {"lesions": (pairs["lesions"][0], pairs["detector"][1])},
            "not of the network",
        ),
        (lambda pairs: {"lesions": (pairs["lesions"][0], Path(__file__))}, "is damaged"),
    ],
)
def test_a_wrong_pair_is_refused(pairs, drawn_labels, tmp_path, choose, words):
    run = export(choose(pairs), drawn_labels, tmp_path)
    assert (run.exit_code, words in run.output) == (2, True), run.output
