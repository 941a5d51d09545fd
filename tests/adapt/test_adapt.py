"""`adapt`, on drawn leaves whose specks are too small for the network to see."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import cv2
import numpy as np
import pytest
from typer.testing import CliRunner

from mm_leafdisease import CascadeInferencer, InputError, adapt, evaluate, fit
from mm_leafdisease.tool.adaptation.samples import Sample
from mm_leafdisease.tool.adaptation.weights import fit_swatches
from mm_leafdisease.tool.augmentation.drawn_leaves import write_drawn_leaves
from mm_leafdisease.tool.cascade.correction import features, to_lab
from mm_leafdisease.tool.cli.main import app
from mm_leafdisease.tool.structures import Flag

START = Path(__file__).parents[1] / "stored/coffee_model"
GREEN, YELLOW = (40, 130, 60), (40, 190, 220)


def tissue(colour, size, seed=0):
    noise = np.random.default_rng(seed).normal(0, 5, (*size, 1))
    return np.clip(np.add(colour, noise), 0, 255).astype(np.uint8)


def draw_leaf(path, specks):
    """Squares of 6 × 6 pixels on a grid, and one blotch. Returns the severity."""
    rng = np.random.default_rng(specks)
    leaf, sick = np.zeros((2, 700, 1200), np.uint8)
    cv2.ellipse(leaf, ((600, 350), (1000, 500), specks % 7), 1, -1)
    for place in rng.permutation(60 * 20)[:specks]:
        x, y = 240 + 12 * (place % 60), 230 + 12 * (place // 60)
        sick[y : y + 6, x : x + 6] = 1
    cv2.circle(sick, (600, 160), 30, 1, -1)
    photo = np.where(leaf[..., None], tissue(GREEN, leaf.shape, specks), np.uint8(235))
    cv2.imwrite(str(path), np.where(sick[..., None], tissue(YELLOW, leaf.shape), photo))
    return 100 * sick.sum() / leaf.sum()


def write_ratings(path, severities):
    rows = "".join(f"{name},{value}\n" for name, value in severities.items())
    path.write_text(f"photo,severity_pct\n{rows}")
    return path


def run(*arguments):
    return CliRunner().invoke(app, ["adapt", *map(str, arguments)])


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    home = tmp_path_factory.mktemp("adapt")
    (home / "photos").mkdir()
    counts = (20, 100, 250, 400, 700, 1000)
    severities = {f"{n}.png": draw_leaf(home / f"photos/{n}.png", n) for n in counts}
    write_ratings(home / "ratings.csv", severities)
    cv2.imwrite(str(home / "leaf.png"), tissue(GREEN, (40, 40)))
    # On a white canvas, as in a collage.
    cv2.imwrite(
        str(home / "lesion.png"),
        np.pad(tissue(YELLOW, (40, 40)), ((30,), (30,), (0,)), constant_values=255),
    )
    return home


@pytest.fixture(scope="module")
def unseen(home):
    return home / "unseen.png", draw_leaf(home / "unseen.png", 550)


@pytest.fixture(scope="module")
def adapted(home):
    return adapt(home / "photos", model=START, out=home / "model", ratings=home / "ratings.csv")


def test_ratings_find_the_specks_of_a_new_leaf_inside_the_same_outline(adapted, unseen):
    path, severity = unseen
    (before,), (after,) = (CascadeInferencer(m)(path).leaves for m in (START, adapted.model))
    assert abs(before.severity_pct - severity) > 2
    assert after.severity_pct == pytest.approx(severity, abs=0.4)
    assert after.lesion_count == pytest.approx(551, abs=3)
    np.testing.assert_array_equal(after.leaf_mask, before.leaf_mask)
    assert adapted.after.ccc > 0.98 > adapted.before.ccc
    assert not adapted.warnings
    assert adapted.report.read_text("utf-8").count("data:image/jpeg") == 6 * 3


def test_the_new_crop_is_familiar_but_gets_no_name_of_the_old_one(adapted, unseen, drawn_labels):
    cascade = CascadeInferencer(adapted.model)
    (before,), (after,) = CascadeInferencer(START)(unseen[0]).leaves, cascade(unseen[0]).leaves
    assert (Flag.UNFAMILIAR in before.flags, bool(before.disease)) == (True, True)
    assert (Flag.UNFAMILIAR in after.flags, after.disease, cascade.diseases) == (False, None, ())
    assert Flag.UNFAMILIAR in cascade(min(drawn_labels.rglob("*.jpg"))).leaves[0].flags


def test_the_folder_records_its_making_and_has_a_format_that_older_releases_refuse(adapted, home):
    manifest = json.loads((adapted.model / "manifest.json").read_text())
    (record,) = manifest["training"]["adaptations"]
    assert (manifest["format"], record["from"][:13], record["ratings"]) == (2, "coffee_model@", 6)
    scores = evaluate(
        home / "ratings.csv", photos=home / "photos", model=adapted.model, out=home / "scores"
    )
    assert "6 of the 6 photos" in scores["warnings"][0]


def test_swatches_work_alone_on_one_photo_and_without_torch(home, unseen, tmp_path):
    swatches = [f"--swatch={kind}={home / kind}.png" for kind in ("leaf", "lesion", "background")]
    command = ["adapt", home / "photos/400.png", "--model", START, "--out", tmp_path, *swatches]
    script = "import sys; sys.modules['torch'] = None; "
    script += "from mm_leafdisease.tool.cli.main import app; app()"
    subprocess.run([sys.executable, "-c", script, *map(str, command)], check=True)
    (leaf,) = CascadeInferencer(tmp_path)(unseen[0]).leaves
    assert leaf.severity_pct == pytest.approx(unseen[1], rel=0.2)


def test_a_colour_that_no_swatch_shows_is_left_to_the_network():
    def pixels(logit, colour):
        return features(logit, to_lab(tissue(colour, (20, 20))).reshape(-1, 3))

    swatches = pixels(0, GREEN), pixels(0, (50, 60, 130))
    for logit, severity in (5, 50), (-5, 0):
        rows = np.concatenate([pixels(-5, GREEN), pixels(logit, (40, 200, 190))])
        leaf = Sample(rows, np.full(800, 100 / 800, np.float32))
        assert leaf.severity_pct(fit_swatches(*swatches, [leaf])) == pytest.approx(severity, abs=1)


def test_swapped_swatches_get_a_warning(home, tmp_path):
    swapped = {"leaf": home / "lesion.png", "lesion": home / "leaf.png"}
    result = adapt(home / "photos/400.png", model=START, out=tmp_path, swatch=swapped)
    assert "swapped" in result.warnings[0]


def test_fit_keeps_the_correction_with_a_lesion_stage_that_it_keeps(adapted, tmp_path):
    write_drawn_leaves(tmp_path / "labels", 3, seed=0, size=(192, 144))
    for path in (tmp_path / "labels").glob("*.json"):
        file = json.loads(path.read_text())
        shapes = [{**shape, "flags": {}} for shape in file["shapes"] if shape["label"] == "leaf"]
        path.write_text(json.dumps({**file, "shapes": shapes, "flags": {}}))
    options = {"recipe": "plain", "steps": 1, "holdout": False, "pretrained": False}
    out = fit(
        tmp_path / "labels", out=tmp_path / "model", start_from=adapted.model, **options
    ).model
    cascade = CascadeInferencer(out)
    np.testing.assert_array_equal(cascade.correction, CascadeInferencer(adapted.model).correction)
    assert (cascade.diseases, cascade.manifest.format) == ((), 2)


def test_ratings_that_the_model_already_meets_change_nothing(drawn_labels, plain_model, tmp_path):
    start = CascadeInferencer(plain_model)
    photos = sorted(drawn_labels.rglob("*.jpg"))[:6]
    before = [result.severity_pct for result in start(photos)]
    rough = {
        p.name: s * (1.1, 0.9)[n % 2] for n, (p, s) in enumerate(zip(photos, before, strict=True))
    }
    table = write_ratings(tmp_path / "ratings.csv", rough)
    result = adapt(photos, model=plain_model, out=tmp_path / "model", ratings=table, leaves="all")
    cascade = CascadeInferencer(result.model)
    assert [result.severity_pct for result in cascade(photos)] == before
    assert (result.corrected, cascade.diseases) == (False, start.diseases)
    assert json.loads((result.model / "manifest.json").read_text())["format"] == 1


def test_adapting_again_keeps_what_was_right_and_says_when_ratings_are_few_or_alike(
    adapted, home, unseen, tmp_path
):
    shutil.copytree(home / "photos", tmp_path / "photos")
    (tmp_path / "photos/broken.png").write_bytes(b"")
    table = tmp_path / "ratings.csv"
    table.write_text("".join((home / "ratings.csv").read_text().splitlines(True)[:3]))
    out = tmp_path / "again"
    again = run(tmp_path / "photos", "--model", adapted.model, "--out", out, "--ratings", table)
    assert again.exit_code == 1, again.output
    for text in (
        "Too few ratings",
        "too alike",
        "1000.png reads",
        "broken.png",
        "left out in turn",
    ):
        assert text in again.output
    (leaf,) = CascadeInferencer(out)(unseen[0]).leaves
    assert (leaf.severity_pct, leaf.disease) == (pytest.approx(unseen[1], abs=0.5), None)


def test_ratings_that_nothing_explains_do_not_make_the_crop_trusted(home, unseen, tmp_path):
    names = (f"{n}.png" for n in (20, 100, 250, 400, 700, 1000))
    table = write_ratings(tmp_path / "r.csv", dict(zip(names, (60, 1, 40, 2, 70, 3), strict=True)))
    result = adapt(home / "photos", model=START, out=tmp_path / "model", ratings=table)
    assert "Agreement is poor" in result.warnings[-1]
    assert Flag.UNFAMILIAR in CascadeInferencer(result.model)(unseen[0]).leaves[0].flags


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ([], "Give --ratings TABLE"),
        (["--swatch", "leaf=leaf.png"], "both kinds"),
        (["--swatch", "leaf.png"], "give leaf=FILE"),
        (["--swatch", "leaf=leaf.png", "--swatch", "lesion=absent.png"], "absent.png"),
        (["--swatch", "leaf=leaf.png", "--swatch", "lesion=leaf.png"], "does not tell"),
        (["--ratings", "one.csv"], "Too few ratings"),
    ],
)
def test_bad_input_writes_nothing(home, tmp_path, monkeypatch, options, message):
    monkeypatch.chdir(home)
    write_ratings(home / "one.csv", {"20.png": 1.5})
    result = run("photos/20.png", "--model", START, "--out", tmp_path / "model", *options)
    assert (result.exit_code, message in result.output) == (2, True), result.output
    assert not (tmp_path / "model").exists()


def test_the_starting_model_is_never_replaced(adapted, home):
    options = {"out": adapted.model, "ratings": home / "ratings.csv"}
    with pytest.raises(InputError, match="--overwrite"):
        adapt(home / "photos", model=START, **options)
    with pytest.raises(InputError, match="is an input"):
        adapt(home / "photos", model=adapted.model, overwrite=True, **options)
