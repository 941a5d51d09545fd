"""`fit` through the real Runner. Runs are a few steps, so these test the path, not accuracy."""

import json
import shutil

import pytest
from typer.testing import CliRunner

from mm_leafdisease import CascadeInferencer, evaluate, fit
from mm_leafdisease.tool.augmentation.drawn_leaves import write_drawn_leaves
from mm_leafdisease.tool.cli.main import app
from mm_leafdisease.tool.fitting.time_budget import PaceHook
from mm_leafdisease.tool.fitting.trained_stage import load_trained_stage
from mm_leafdisease.tool.imaging.photo import photo_digest
from mm_leafdisease.tool.labels.read import read_labels
from mm_leafdisease.tool.labels.split import folds, split
from mm_leafdisease.tool.model_folder import open_model_folder

QUICK = {"recipe": "plain", "steps": 4, "pretrained": False}


def command(*arguments):
    return CliRunner().invoke(app, ["fit", *map(str, arguments), "--no-pretrained"])


def relabelled(folder, seed, change):
    write_drawn_leaves(folder, 5, seed=seed, size=(192, 144))
    for path in folder.glob("*.json"):
        document = json.loads(path.read_text())
        change(document)
        path.write_text(json.dumps(document))
    return folder


def keep(wanted):
    return lambda file: file.update(shapes=[s for s in file["shapes"] if wanted(s["label"])])


@pytest.fixture(scope="module")
def labels(tmp_path_factory):
    return relabelled(tmp_path_factory.mktemp("five"), 2, lambda _: None)


@pytest.fixture(scope="module")
def fitted(labels, tmp_path_factory):
    return fit(labels, out=tmp_path_factory.mktemp("fitted"), **QUICK)


def test_the_folder_holds_each_stage_and_nothing_else(fitted):
    bundle = open_model_folder(fitted.model)
    assert {path.name for path in fitted.model.iterdir()} == {
        "manifest.json",
        *bundle.manifest.files,
    }
    assert fitted.steps == {"outline": 4, "lesions": 4}
    assert (fitted.metrics["photos"], bundle.manifest.training["photos"]) == (1, 4)
    assert load_trained_stage(bundle, "lesions").network.model.num_classes == 4


def test_an_interrupted_fit_spares_the_old_model_and_carries_on_to_the_same_one(
    labels, fitted, plain_model, tmp_path, monkeypatch
):
    out = shutil.copytree(plain_model, tmp_path / fitted.model.name)
    (out / "notes.txt").write_text("mine")
    arguments = [labels, "--out", out, "--recipe", "plain", "--steps", "4"]
    assert "--overwrite" in command(*arguments).output
    steps_taken, report = [], PaceHook.after_train_iter

    def interrupting(hook, runner, *rest, **options):
        steps_taken.append(runner.iter)
        if len(steps_taken) == 7:
            raise OSError(28, "No space left on device")
        report(hook, runner, *rest, **options)

    monkeypatch.setattr(PaceHook, "after_train_iter", interrupting)
    before = open_model_folder(out).name
    assert command(*arguments, "--overwrite").exit_code == 2
    assert CascadeInferencer(out).name == before

    run = command(*arguments, "--overwrite")
    assert "Carrying on" in run.output and "Scores on 1 photos" in run.output
    assert steps_taken == [0, 1, 2, 3, 0, 1, 2, 2, 3]
    assert open_model_folder(out).name == open_model_folder(fitted.model).name
    kept = {"manifest.json", "notes.txt", *open_model_folder(out).manifest.files}
    assert {path.name for path in out.iterdir()} == kept


def test_scoring_on_training_photos_is_reported_beside_the_scores(labels, tmp_path):
    run = command(labels, "--val", labels, "--out", tmp_path, "--recipe", "plain", "--steps", "1")
    assert "Scores on 5 photos" in run.output
    assert "5 of the scored photos overlap the training photos" in run.output


def test_a_model_remembers_the_photos_that_it_learnt_from(labels, fitted, tmp_path):
    moved = shutil.copytree(labels, tmp_path / "moved")
    (warning, *_) = evaluate(moved, model=fitted.model, out=tmp_path / "scores")["warnings"]
    assert "fitted on 4 of the 5 photos" in warning
    others = relabelled(tmp_path / "others", 7, lambda _: None)
    options = QUICK | {"start_from": fitted.model, "steps": 1}
    told = fit(others, val=moved, out=tmp_path / "told", **options)
    assert len(told.seen_in_training) == 4
    assert len(CascadeInferencer(told.model).learnt_from) == 9


def test_photos_that_an_earlier_model_learnt_from_are_not_held_out(labels):
    everything = read_labels([labels])
    learnt = {photo_digest(photo.path) for photo in everything.photos[:3]}
    for seed in range(5):
        for train, val in [
            split(everything, seed=seed, trained_on=learnt),
            *folds(everything, 2, seed, learnt),
        ]:
            assert (len(train.photos), len(val.photos)) == (4, 1)
            assert photo_digest(val.photos[0].path) not in learnt


def test_carrying_on_with_other_settings_is_refused(labels, tmp_path, monkeypatch):
    def stop(*_, **__):
        raise KeyboardInterrupt

    monkeypatch.setattr(PaceHook, "after_train_iter", stop)
    arguments = [labels, "--out", tmp_path, "--recipe", "plain", "--steps"]
    command(*arguments, "4")
    run = command(*arguments, "5")
    assert (run.exit_code, "unfinished fit with other steps" in run.output) == (2, True)


def test_each_stage_learns_from_the_sets_that_can_teach_it(tmp_path):
    def boxed(file):
        xs, ys = zip(*file["shapes"][0]["points"], strict=True)
        corners = [[min(xs), min(ys)], [max(xs), max(ys)]]
        file["shapes"] = [{"label": "leaf", "shape_type": "rectangle", "points": corners}]
        file["flags"] = {"mildew": True}

    sets = [
        relabelled(tmp_path / "boxes", 3, boxed),
        relabelled(tmp_path / "outlines", 4, keep(lambda label: label == "leaf")),
        relabelled(tmp_path / "spots", 5, keep(lambda label: label != "leaf")),
    ]
    run = command(*sets, "--out", tmp_path / "model", "--steps", "2")
    assert run.exit_code == 0, run.output
    plan = run.output.split("Each stage learns from:\n")[1].splitlines()[:4]
    taught = [
        [name for name in ("boxes", "outlines", "spots") if f"of {name}" in line] for line in plan
    ]
    assert taught == [["boxes", "outlines"], ["outlines"], ["spots"], ["boxes", "spots"]]
    assert not open_model_folder(tmp_path / "model").manifest.stages["lesions"].knows_outline


def test_lesions_alone_give_an_area_but_no_severity(tmp_path):
    spots = relabelled(tmp_path / "spots", 5, keep(lambda label: label != "leaf"))
    model = fit(spots, out=tmp_path / "model", **QUICK | {"recipe": "field"}).model
    (leaf,) = CascadeInferencer(model)(spots / "leaf_5_000.jpg").leaves
    assert (leaf.severity_pct, leaf.lesion_area_px is None) == (None, False)


def test_outlines_alone_give_a_leaf_area_but_no_severity(tmp_path):
    outlines = relabelled(tmp_path / "outlines", 4, keep(lambda label: label == "leaf"))
    result = fit(outlines, out=tmp_path / "model", **QUICK | {"steps": 60})
    (leaf,) = CascadeInferencer(result.model)(outlines / "leaf_4_000.jpg").leaves
    assert (leaf.severity_pct, leaf.lesion_area_px, leaf.disease) == (None, None, None)
    # Rounding, which varies with the threads, moves so short a run by ten points.
    assert result.metrics["outline_iou"] > 55
    assert open_model_folder(result.model).manifest.norms


def test_folds_score_every_photo_from_an_earlier_model_with_other_classes(fitted, tmp_path):
    def renamed(file):
        for shape in file["shapes"][1:]:
            shape["label"] = "scab"

    labels = relabelled(tmp_path / "scab", 6, renamed)
    options = {"recipe": "plain", "steps": 1, "folds": 2, "start_from": fitted.model}
    result = fit(labels, out=tmp_path / "model", **options)
    bundle = open_model_folder(result.model)
    assert (result.metrics["photos"], bundle.manifest.training["photos"]) == (5, 5)
    assert bundle.manifest.lesion_classes == ("scab",)
    old, new = (
        load_trained_stage(b, "lesions").network.model.backbone.network.conv1.weight
        for b in (open_model_folder(fitted.model), bundle)
    )
    assert (old - new).abs().max() < 0.01


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ("--recipe kale", "Choose one of field, plain"),
        ("--minutes 1 --steps 5", "give one"),
        ("--minutes 0", "above 0"),
        ("--steps lots", "give a count"),
        ("--steps outline=5", "detector=500,outline=500,lesions=500"),
        ("--folds 9", "9 folds cannot be made from 5"),
        ("--from nowhere", "nowhere is not a model folder"),
        ("--recipe plain --minutes 0.01", "leaves no time for training"),
    ],
)
def test_a_bad_option_gets_its_cure(labels, tmp_path, options, words):
    run = command(labels, "--out", tmp_path, *options.split())
    assert (run.exit_code, words in run.output) == (2, True), run.output
