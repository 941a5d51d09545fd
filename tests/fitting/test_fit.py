"""`fit` through the real Runner. Runs are a few steps, so these test the path, not accuracy."""

import json
import shutil

import cv2
import numpy as np
import onnx
import onnxruntime
import pytest
from conftest import STORED
from mmengine.runner import IterBasedTrainLoop
from typer.testing import CliRunner

from mm_leafdisease import CascadeInferencer, InputError, evaluate, fit, predict
from mm_leafdisease.tool.augmentation.drawn_leaves import write_drawn_leaves
from mm_leafdisease.tool.cli.main import app
from mm_leafdisease.tool.fitting import budget_loop
from mm_leafdisease.tool.fitting.starting_model import finds_the_leaves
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


def interrupt(monkeypatch, *, at, error):
    """Save a checkpoint at every step, and raise in step `at`. Returns a log of the steps."""
    steps, run_iter = [], IterBasedTrainLoop.run_iter

    def step(loop, batch):
        steps.append(loop.iter)
        if len(steps) == at:
            raise error
        run_iter(loop, batch)

    monkeypatch.setattr(IterBasedTrainLoop, "run_iter", step)
    monkeypatch.setattr(budget_loop, "CHECKPOINT_SECONDS", 0)
    monkeypatch.setattr(budget_loop, "SAVING_SHARE", float("inf"))
    return steps


@pytest.fixture(scope="module")
def labels(tmp_path_factory):
    return relabelled(tmp_path_factory.mktemp("five"), 2, lambda _: None)


@pytest.fixture(scope="module")
def fitted(labels, tmp_path_factory):
    return fit(labels, out=tmp_path_factory.mktemp("fitted"), **QUICK)


@pytest.fixture(scope="module")
def fine_tuned(labels, tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("timm.models._builder.load_pretrained", None)  # nothing is downloaded
        return fit(labels, out=tmp_path_factory.mktemp("fine_tuned"), steps=2, holdout=False)


def test_the_folder_holds_each_stage_and_nothing_else(fitted):
    folder = open_model_folder(fitted.model)
    assert {path.name for path in fitted.model.iterdir()} == {
        "manifest.json",
        *folder.manifest.files,
    }
    assert fitted.steps == {"outline": 4, "lesions": 4}
    assert (fitted.metrics["photos"], folder.manifest.training["photos"]) == (1, 4)
    assert load_trained_stage(folder, "lesions").network.model.num_classes == 4


def test_an_engine_that_computes_wrongly_is_refused(fitted, monkeypatch):
    run = onnxruntime.InferenceSession.run
    monkeypatch.setattr(
        onnxruntime.InferenceSession, "run", lambda *given: [1 + x for x in run(*given)]
    )
    with pytest.raises(InputError, match="wrong answer to the outline stage's self-test"):
        CascadeInferencer(fitted.model)


def test_the_convolutions_run_in_int8(fine_tuned, tmp_path):
    folder, options = open_model_folder(fine_tuned.model), onnxruntime.SessionOptions()
    options.optimized_model_filepath = str(tmp_path / "fused.onnx")
    onnxruntime.InferenceSession(folder.read(folder.manifest.stages["lesions"].onnx), options)
    kinds = [node.op_type for node in onnx.load(tmp_path / "fused.onnx").graph.node]
    assert kinds.count("QLinearConv") > 5 * sum(kind in ("Conv", "FusedConv") for kind in kinds)


def test_an_interrupted_fit_spares_the_old_model_and_resumes_to_the_same_one(
    labels, fitted, plain_model, tmp_path, monkeypatch
):
    out = shutil.copytree(plain_model, tmp_path / fitted.model.name)
    (out / "notes.txt").write_text("mine")
    arguments = [labels, "--out", out, "--recipe", "plain", "--steps", "4"]
    assert "--overwrite" in command(*arguments).output
    steps_taken = interrupt(monkeypatch, at=7, error=OSError(28, "No space left on device"))
    before = open_model_folder(out).name
    assert command(*arguments, "--overwrite").exit_code == 2
    assert CascadeInferencer(out).name == before

    run = command(*arguments, "--overwrite")
    assert "Resuming" in run.output and "Scores on 1 photos" in run.output
    assert steps_taken == [0, 1, 2, 3, 0, 1, 2, 2, 3]
    assert open_model_folder(out).name == open_model_folder(fitted.model).name
    kept = {"manifest.json", "notes.txt", *open_model_folder(out).manifest.files}
    assert {path.name for path in out.iterdir()} == kept


def test_scoring_on_training_photos_is_reported_beside_the_scores(labels, tmp_path):
    run = command(labels, "--val", labels, "--out", tmp_path, "--recipe", "plain", "--steps", "1")
    assert "Scores on 5 photos" in run.output
    assert "5 of the scored photos overlap the training photos" in run.output


def test_a_users_split_is_kept_and_a_models_own_labels_are_not_scored(plain_model, tmp_path):
    write_drawn_leaves(tmp_path / "set/train", 2, seed=1, size=(192, 144))
    write_drawn_leaves(tmp_path / "set/valid", 3, seed=2, size=(192, 144))
    write_drawn_leaves(tmp_path / "new", 1, seed=3, size=(192, 144))
    predict(tmp_path / "new", model=plain_model, out=tmp_path / "guessed", save="labelme")
    shutil.copytree(tmp_path / "guessed/labelme", tmp_path / "set/valid", dirs_exist_ok=True)
    result = fit(tmp_path / "set", out=tmp_path / "model", **QUICK | {"steps": 1})
    trained_on = {photo_digest(path) for path in tmp_path.glob("set/train/*.jpg")}
    assert (result.metrics["photos"], CascadeInferencer(result.model).learnt_from) == (
        3,
        trained_on,
    )


def test_a_model_remembers_the_photos_that_it_trained_on(labels, fitted, tmp_path):
    moved = shutil.copytree(labels, tmp_path / "moved")
    (warning, *_) = evaluate(moved, model=fitted.model, out=tmp_path / "scores")["warnings"]
    assert "fitted on 4 of the 5 photos" in warning
    others = relabelled(tmp_path / "others", 7, lambda _: None)
    options = QUICK | {"start_from": fitted.model, "steps": 1}
    told = fit(others, val=moved, out=tmp_path / "told", **options)
    assert len(told.seen_in_training) == 4
    assert len(CascadeInferencer(told.model).learnt_from) == 9


def test_photos_that_an_earlier_model_trained_on_are_not_held_out(labels):
    everything = read_labels([labels])
    learnt = {photo_digest(photo.path) for photo in everything.photos[:3]}
    for seed in range(5):
        for train, val in [
            split(everything, seed=seed, trained_on=learnt),
            *folds(everything, 2, seed, learnt),
        ]:
            assert (len(train.photos), len(val.photos)) == (4, 1)
            assert photo_digest(val.photos[0].path) not in learnt


def test_resuming_with_other_settings_is_refused(labels, tmp_path, monkeypatch):
    interrupt(monkeypatch, at=2, error=KeyboardInterrupt())
    arguments = [labels, "--out", tmp_path, "--recipe", "plain", "--steps"]
    command(*arguments, "4")
    run = command(*arguments, "5")
    assert (run.exit_code, "unfinished fit with other steps" in run.output) == (2, True)


def test_each_stage_trains_on_the_sets_that_have_its_labels(tmp_path):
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
    plan = run.output.split("Each stage is trained on:\n")[1].splitlines()[:4]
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


def test_lesion_masks_alone_give_severities_from_a_stored_model(tmp_path):
    write_drawn_leaves(tmp_path / "drawn", 4, seed=5)
    (tmp_path / "set/masks").mkdir(parents=True)
    (tmp_path / "set/images").mkdir()
    truth = read_labels([tmp_path / "drawn"]).photos
    for photo in truth:
        shutil.copy(photo.path, tmp_path / "set/images")
        mask = (photo.masks().classes > 1) * np.uint8(255)
        cv2.imwrite(str(tmp_path / f"set/masks/{photo.path.stem}.png"), mask)
    cv2.imwrite(str(tmp_path / "set/images/bench.png"), np.full((288, 384, 3), 200, np.uint8))
    cv2.imwrite(str(tmp_path / "set/masks/bench.png"), mask)
    start, out = STORED / "coffee_model", tmp_path / "model"
    options = "--classes", "lesion=255", "--from", start, "--steps", 20, "--no-holdout"
    run = command(tmp_path / "set", "--out", out, "--recipe", "plain", *options)
    assert run.exit_code == 0, run.output
    assert "kept from the starting model" in run.output and "no scores" in run.output

    old, new = (open_model_folder(model).manifest for model in (start, out))
    assert new.stages["outline"] == old.stages["outline"] and new.stages["lesions"].knows_outline
    assert (new.training["photos"], new.training["scores"]) == (5, {})
    assert "no leaf under the lesions of 1 photos, such as" in run.output
    for photo in truth[1:]:  # the coffee model finds only a part of the first
        (leaf,), ids = CascadeInferencer(out)(photo.path).leaves, photo.masks().classes
        assert leaf.leaf_area_px == pytest.approx((ids > 0).sum(), rel=0.06)
        assert leaf.severity_pct == pytest.approx(100 * (ids > 1).sum() / (ids > 0).sum(), abs=2)
        assert leaf.disease is None


def test_a_kept_lesion_stage_keeps_its_names_and_what_it_finds_unfamiliar(tmp_path):
    outlines = relabelled(tmp_path / "outlines", 4, keep(lambda label: label == "leaf"))
    result = fit(outlines, out=tmp_path / "model", start_from=STORED / "coffee_model", **QUICK)
    model = CascadeInferencer(result.model)
    (leaf,) = model(outlines / "leaf_4_000.jpg").leaves
    assert (result.steps, len(model.diseases), "unfamiliar" in leaf.flags) == (
        {"outline": 4},
        5,
        True,
    )
    assert leaf.severity_pct > 0


def test_a_fit_starts_from_the_general_model_and_keeps_outlines_that_are_right(fine_tuned):
    general, fitted = open_model_folder("builtin:leaf"), open_model_folder(fine_tuned.model)
    assert fine_tuned.steps == {"lesions": 2}
    assert fitted.manifest.stages["outline"] == general.manifest.stages["outline"]
    old, new = (
        load_trained_stage(model, "lesions").network.model.decode_head.conv_seg.weight
        for model in (general, fitted)
    )
    assert (new[8:12] - old[8:]).abs().max() < 0.02 > (new[12:] - old[8:]).abs().max()


def test_outlines_that_the_starting_model_misses_are_trained(tmp_path):
    def halved(file):
        file["shapes"] = [file["shapes"][0] | {"points": file["shapes"][0]["points"][:14]}]

    labels = read_labels([relabelled(tmp_path, 4, halved)])
    assert not finds_the_leaves(open_model_folder("builtin:leaf"), labels)


def test_a_stored_dataset_trains_from_a_stored_model(tmp_path):
    options = QUICK | {"start_from": STORED / "coffee_model", "steps": 20}
    metrics = fit(STORED / "dataset", out=tmp_path, **options).metrics
    assert (metrics["photos"], metrics["leaves"], metrics["missed_leaves"]) == (1, 2, 0)
    assert metrics["outline_iou"] > 80 and metrics["lesion_iou"] > 30


def test_with_no_starting_model_outlines_alone_give_no_lesion_stage(tmp_path):
    outlines = relabelled(tmp_path / "outlines", 4, keep(lambda label: label == "leaf"))
    result = fit(outlines, out=tmp_path / "model", **QUICK)
    assert CascadeInferencer(result.model).stages == {"outline"}


def test_outlines_alone_get_their_severities_from_the_general_model(tmp_path):
    outlines = relabelled(tmp_path / "outlines", 4, keep(lambda label: label == "leaf"))
    result = fit(outlines, out=tmp_path / "model", recipe="plain", steps=5)
    (leaf,) = CascadeInferencer(result.model)(outlines / "leaf_4_000.jpg").leaves
    assert result.steps == {"outline": 5} and result.metrics["outline_iou"] > 85
    assert leaf.severity_pct > 0 and open_model_folder(result.model).manifest.norms


def test_folds_score_every_photo_from_an_earlier_model_with_other_classes(fitted, tmp_path):
    def renamed(file):
        for shape in file["shapes"][1:]:
            shape["label"] = "scab"

    labels = relabelled(tmp_path / "scab", 6, renamed)
    options = {"recipe": "plain", "steps": {"lesions": 1}, "folds": 2, "start_from": fitted.model}
    result = fit(labels, out=tmp_path / "model", **options)
    folder = open_model_folder(result.model)
    assert (result.metrics["photos"], folder.manifest.training["photos"]) == (5, 5)
    assert folder.manifest.lesion_classes == ("scab",)
    old, new = (
        load_trained_stage(b, "lesions").network.model.backbone.network.conv1.weight
        for b in (open_model_folder(fitted.model), folder)
    )
    assert (old - new).abs().max() < 0.01


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ("--recipe kale", "Choose one of field, plain"),
        ("--minutes 1 --steps 5", "give one"),
        ("--minutes 0", "above 0"),
        ("--steps lots", "give a count"),
        ("--steps outline=5", "outline=500,lesions=500"),
        ("--device tpu", "give cpu, cuda or cuda:N"),
        ("--folds 2 --no-holdout", "give one"),
        ("--backgrounds {empty}", "holds no photos"),
        ("--folds 9", "9 folds cannot be made from 5"),
        ("--from nowhere", "There is no nowhere"),
        ("--recipe plain --minutes 0.01", "leaves no time for training"),
    ],
)
def test_a_bad_option_gets_its_cure(labels, tmp_path, options, words):
    run = command(labels, "--out", tmp_path, *options.format(empty=tmp_path).split())
    assert (run.exit_code, words in run.output) == (2, True), run.output
