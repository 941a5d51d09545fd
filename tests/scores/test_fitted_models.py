"""evaluate and summarize beside predict, with real models."""

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from pytest import approx

from mm_leafdisease import CascadeInferencer, evaluate, predict, summarize
from mm_leafdisease.labels.read import read_labels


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
