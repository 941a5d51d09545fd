"""The stored folders are of format 1, and must keep opening in every later release."""

import json
import shutil
import subprocess
import sys

import numpy as np
import pytest
from conftest import STORED
from typer.testing import CliRunner

from mm_leafdisease import CascadeInferencer, evaluate
from mm_leafdisease.tool.cli.main import app
from mm_leafdisease.tool.dataset_folder.index import read_dataset


@pytest.fixture
def photo(drawn_labels):
    return drawn_labels / "leaf_0_000.jpg"


@pytest.fixture
def copy(plain_model, tmp_path):
    return shutil.copytree(plain_model, tmp_path / "moved")


@pytest.mark.parametrize("model", ["plain_model", "field_model"])
def test_stored_models_still_measure_the_stored_dataset(model, tmp_path):
    metrics = evaluate(STORED / "dataset", model=STORED / model, out=tmp_path)
    assert (metrics["leaves"], metrics["missed_leaves"], metrics["extra_leaves"]) == (2, 0, 0)
    assert metrics["lesion_iou"] > 70
    assert metrics["severity_mae"] < 1
    assert metrics["disease_accuracy"] == 100


@pytest.mark.parametrize(
    ("name", "leaves"), json.loads((STORED / "answers.json").read_text()).items()
)
def test_stored_models_keep_their_names_and_answers(name, leaves):
    model = CascadeInferencer(STORED / name.split("@")[0])
    found = [leaf for result in model(STORED / "dataset/photos") for leaf in result.leaves]
    assert model.name == name
    for leaf, stored in zip(found, leaves, strict=True):
        assert leaf.box_xyxy == pytest.approx(stored["box_xyxy"], abs=2)
        assert leaf.leaf_area_px == pytest.approx(stored["leaf_area_px"], rel=0.03)
        # One of these leaves is only half outlined, and rounding moves that edge.
        assert leaf.severity_pct == pytest.approx(stored["severity_pct"], rel=0.1)
        assert leaf.disease == stored["disease"]
        assert ("unfamiliar" in leaf.flags) == ("unfamiliar" in stored["flags"])


def test_the_stored_dataset_opens_whole():
    splits = read_dataset(STORED / "dataset")
    assert splits["train"].lesion_classes == ("blight", "rust")
    (photo,) = splits["val"].photos
    assert [leaf.disease for leaf in photo.leaves] == ["rust", "blight"]
    assert np.unique(photo.masks().instances).tolist() == [0, 1, 2]


def test_a_moved_or_zipped_model_gives_the_same_answers(plain_model, copy, photo, tmp_path):
    zipped = shutil.make_archive(tmp_path / "sent", "zip", tmp_path, "moved")
    models = [CascadeInferencer(model) for model in (plain_model, copy, zipped)]
    assert len({model(photo).leaves[0].lesion_area_px for model in models}) == 1
    assert len({model.name.split("@")[1] for model in models}) == 1


def edit_manifest(folder, **changes):
    path = folder / "manifest.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


@pytest.mark.parametrize(
    ("damage", "words"),
    [
        (lambda folder: (folder / "manifest.json").unlink(), "not a model folder"),
        (lambda folder: (folder / "manifest.json").write_text('{"format": 1, "st'), "damaged"),
        (lambda folder: edit_manifest(folder, format=99), "upgrade mm_leafdisease"),
        (lambda folder: edit_manifest(folder, norms="../../norms.npy"), "damaged"),
        (lambda folder: edit_manifest(folder, lesion_classes=["rust"]), "damaged"),
        (lambda folder: next(folder.glob("*.onnx")).unlink(), "is missing"),
        (lambda folder: next(folder.glob("*.onnx")).write_bytes(b"cut"), "damaged"),
    ],
)
def test_a_damaged_or_newer_model_is_refused_in_a_sentence(copy, photo, tmp_path, damage, words):
    damage(copy)
    run = CliRunner().invoke(app, f"predict {photo} --model {copy} --out {tmp_path}/out".split())
    assert run.exit_code == 2
    assert words in run.output and "moved" in run.output


def test_an_old_stage_in_bfloat16_runs_in_float32(copy, plain_model, photo):
    stages = json.loads((copy / "manifest.json").read_text())["stages"]
    edit_manifest(copy, stages={n: s | {"precision": "bfloat16"} for n, s in stages.items()})
    old, same = (CascadeInferencer(model)(photo).severity_pct for model in (copy, plain_model))
    assert old == same > 0


def test_predict_and_help_load_no_heavy_library(field_model, photo, tmp_path):
    script = f"""
import sys
from mm_leafdisease.tool.cli.main import app
app(["--help"], standalone_mode=False)
assert not {{"numpy", "pydantic"}} & set(sys.modules)
command = "predict {photo} --model {field_model} --out {tmp_path}"
app(command.split(), standalone_mode=False)
assert not {{"torch", "mmengine", "mmcv", "pandas", "matplotlib"}} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", script], check=True)
    assert (tmp_path / "leaves.csv").read_text().count("leaf_0_000.jpg") == 1
