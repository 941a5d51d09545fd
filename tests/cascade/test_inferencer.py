import json
import shutil
import subprocess
import sys

import cv2
import numpy as np
import pytest
from cascade.colour_stages import canvas, colour_cascade, draw_leaf
from PIL import Image
from pytest import approx
from typer.testing import CliRunner

from mm_leafdisease import CascadeInferencer, InputError
from mm_leafdisease.tool.cli.main import app


def leaf(spot):
    return draw_leaf(canvas(640, 480), (320, 240), (200, 100), spot=spot)


@pytest.fixture
def cascade():
    return colour_cascade("outline", "lesions")


@pytest.fixture
def folder(tmp_path):
    for name, spot in ("a/1.png", 0.1), ("b/1.png", 0.2):
        (tmp_path / name).parent.mkdir()
        cv2.imwrite(str(tmp_path / name), leaf(spot))
    return tmp_path


def test_one_photo_gives_one_result_and_a_list_or_folder_a_list(cascade, folder):
    pil = Image.fromarray(leaf(0.4)[..., ::-1])
    assert cascade(pil).severity_pct == approx(40, abs=0.5)
    results = cascade([leaf(0.3), folder, pil, str(folder / "a/1.png")])
    assert [result.severity_pct for result in results] == approx([30, 10, 20, 40, 10], abs=0.5)
    assert [result.path for result in results[:2]] == [None, folder / "a/1.png"]
    assert [len(cascade(given)) for given in (folder / "a", [pil], [])] == [1, 1, 0]


def test_a_pil_image_is_turned_upright_as_its_file_would_be(cascade, tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.fromarray(leaf(0.2)[..., ::-1]).save(tmp_path / "turned.png", exif=exif)
    with Image.open(tmp_path / "turned.png") as image:
        (from_pil,), (from_file,) = (r.leaves for r in cascade([image, tmp_path / "turned.png"]))
    assert from_pil.box_xyxy == from_file.box_xyxy == approx((140, 120, 340, 520), abs=3)


def test_a_result_draws_itself_in_rgb(cascade):
    result = cascade(leaf(0.25), return_vis=True)
    drawn = np.asarray(result.draw())
    assert np.array_equal(drawn, result.visualization)
    assert (drawn[470, 5].tolist(), drawn[240, 470].tolist()) == ([0, 0, 255], [0, 255, 0])
    assert drawn[240, 320].tolist() != [255, 255, 0]
    assert cascade(leaf(0.25)).visualization is None


def test_out_dir_keeps_every_photo_apart_and_is_not_measured_next_time(cascade, folder):
    results = cascade([folder / "a/1.png", folder / "b/1.png", leaf(0.3)], out_dir=folder / "out")
    saved = [np.count_nonzero(np.array(Image.open(p)) == 2) for p in folder.glob("out/masks/*")]
    assert sorted(saved) == [result.leaves[0].lesion_area_px for result in results]
    assert len(list(folder.glob("out/overlays/*"))) == 3
    assert len(cascade(folder)) == 2


def test_a_folder_without_photos_is_refused(cascade, tmp_path):
    with pytest.raises(InputError, match="No photos in"):
        cascade(tmp_path)


def test_a_segmentor_that_also_outlines_runs_once_for_each_box():
    cascade = colour_cascade("detector", "lesions")
    calls, stage = [], cascade.networks["lesions"]
    network = stage.network
    vars(stage)["network"] = lambda batch: calls.append(1) or network(batch)
    assert cascade(leaf(0.25)).severity_pct == approx(25, abs=0.4)
    assert len(calls) == np.count_nonzero(cascade.detect(leaf(0.25))[1] > 0.2)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ("", "builtin:coffee"),
        ("--help", "builtin:coffee"),
        ("--model coffee", "builtin:coffee"),
        ("--model builtin:oak", "builtin:coffee"),
        ("--model builtin:coffee --device gpu", "give cpu, cuda or cuda:N"),
        ("--model builtin:coffee --device mps", "give cpu, cuda or cuda:N"),
        ("--model builtin:coffee --device cuda:99", "Use --device cpu"),
    ],
)
def test_a_missing_or_wrong_model_or_device_gets_the_choices(folder, options, words):
    command = ["predict", str(folder), "--out", str(folder / "out"), *options.split()]
    run = CliRunner().invoke(app, command)
    assert (run.exit_code, words in run.output) == (0 if "help" in options else 2, True), run.output


def test_a_third_outline_class_of_an_old_export_does_not_mean_hidden(field_model, tmp_path):
    def outputs(folder):
        stage = CascadeInferencer(folder).networks["outline"]
        return stage.run([np.zeros((128, 128, 3), np.uint8)])[0]

    manifest = shutil.copytree(field_model, tmp_path / "other") / "manifest.json"
    stored = json.loads(manifest.read_text())
    stored["stages"]["outline"]["view"] = "photo"
    manifest.write_text(json.dumps(stored))
    assert ("hidden" in outputs(field_model), "hidden" in outputs(manifest.parent)) == (True, False)


def test_the_host_programs_opencv_threads_are_left_alone(plain_model, folder):
    script = f"""
import cv2
from mm_leafdisease import CascadeInferencer
cv2.setNumThreads = None
assert len(CascadeInferencer({str(plain_model)!r})({str(folder)!r})) == 2
"""
    subprocess.run([sys.executable, "-c", script], check=True)
