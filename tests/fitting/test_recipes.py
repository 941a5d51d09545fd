import pandas as pd
import pytest
from typer.testing import CliRunner

from mm_leafdisease import evaluate, fit, predict
from mm_leafdisease.engine.input_size import set_input_size
from mm_leafdisease.tool.augmentation.drawn_leaves import write_drawn_leaves
from mm_leafdisease.tool.cli.main import app
from mm_leafdisease.tool.fitting import cascade_training
from mm_leafdisease.tool.model_folder import open_model_folder


def test_the_demo_lands_near_the_drawn_truth(tmp_path):
    run = CliRunner().invoke(app, ["demo", "--out", str(tmp_path), "--steps", "250"])
    assert run.exit_code == 0, run.output
    assert len(pd.read_csv(tmp_path / "results/leaves.csv")) == 18
    metrics = evaluate(tmp_path / "photos", model=tmp_path / "model", out=tmp_path / "scores")
    assert metrics["severity_ccc"] > 0.95
    assert metrics["disease_accuracy"] > 90


@pytest.mark.parametrize(
    ("recipe", "views"),
    [
        ("ls-aspp", {"outline": "photo", "lesions": "cutout"}),
        ("kiwi", {"detector": "photo", "lesions": "box", "classifier": "box"}),
    ],
)
def test_a_papers_recipe_runs_through_fit_predict_and_evaluate(
    recipe, views, tmp_path, monkeypatch
):
    config_for = cascade_training.config_for

    def shrunk(*arguments):
        cfg = config_for(*arguments)
        set_input_size(cfg, 64)
        cfg.train_dataloader.batch_size = 2
        if cfg.model.backbone.get("model_name", "").startswith("resnet101"):
            cfg.model.backbone.layers = (1, 1, 1, 1)
        return cfg

    monkeypatch.setattr(cascade_training, "config_for", shrunk)
    labels, model = tmp_path / "labels", tmp_path / "model"
    write_drawn_leaves(labels, 5, seed=8, size=(96, 96))
    fit(labels, out=model, recipe=recipe, steps=1, pretrained=False)
    assert {
        name: spec.view for name, spec in open_model_folder(model).manifest.stages.items()
    } == views
    summary = predict(labels, model=model, out=tmp_path / "results")
    assert summary.ok + summary.no_leaf == 5
    assert evaluate(labels, model=model, out=tmp_path / "scores")["photos"] == 5
