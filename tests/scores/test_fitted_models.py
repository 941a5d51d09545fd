"""evaluate and summarize beside predict, with real models."""

import json
import shutil

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from pytest import approx
from typer.testing import CliRunner

from mm_leafdisease import CascadeInferencer, evaluate, predict, summarize
from mm_leafdisease.tool.cli.main import app
from mm_leafdisease.tool.labels.read import read_labels


@pytest.mark.parametrize("fixture", ["plain_model", "field_model"])
def test_scores_and_plot_values_are_those_of_what_predict_saves(
    fixture, request, drawn_labels, tmp_path
):
    model, results = request.getfixturevalue(fixture), tmp_path / "results"
    predict(drawn_labels, model=model, out=results, save="masks")
    labels = read_labels([drawn_labels], lesion_classes=CascadeInferencer(model).lesion_classes)
    true = np.stack([photo.masks().classes for photo in labels.photos])
    saved = np.stack([Image.open(results / f"masks/{p.name}.png") for p in labels.photos])

    metrics = evaluate(drawn_labels, model=model, out=tmp_path / "scores")
    for key, first_id in ("outline_iou", 1), ("lesion_iou", 2):
        both = np.stack([true, saved]) >= first_id
        assert metrics[key] == approx(100 * both.all(axis=0).sum() / both.any(axis=0).sum())

    leaves = pd.read_csv(results / "leaves.csv")
    assert metrics["found_leaves"] == len(leaves) > 0
    design = tmp_path / "design.csv"
    leaves[["photo"]].assign(plot="P", date=7).to_csv(design)
    summary = summarize(results, design=design, out=tmp_path / "trial", leaves="all", keep="all")
    assert summary.plots[0]["severity_pct"] == approx(leaves.severity_pct.mean())


@pytest.mark.parametrize("command", ["evaluate", "prepare"])
def test_a_damaged_labelled_photo_is_a_failure(command, plain_model, drawn_labels, tmp_path):
    labels, out = shutil.copytree(drawn_labels, tmp_path / "labels"), tmp_path / "out"
    (labels / "leaf_0_000.jpg").write_bytes(b"")
    model = ["--model", plain_model] if command == "evaluate" else []
    run = CliRunner().invoke(app, map(str, [command, labels, *model, "--out", out]))
    assert run.exit_code == 1, run.output
    if model:
        metrics = json.loads((out / "metrics.json").read_bytes())
        assert (metrics["photos"], len(metrics["failed_photos"])) == (19, 1)
    else:
        assert "Wrote" in run.output
