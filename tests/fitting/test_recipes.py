import pandas as pd
import pytest
from typer.testing import CliRunner

from mm_leafdisease import evaluate, fit, predict
from mm_leafdisease.engine.input_size import set_input_size
from mm_leafdisease.tool.augmentation.drawn_leaves import write_drawn_leaves
from mm_leafdisease.tool.cli.main import app
from mm_leafdisease.tool.fitting import cascade_training
from mm_leafdisease.tool.model_folder import open_model_folder

BACKBONE = {"model.backbone.model_name": "test_resnet"}
HEAD = {"channels": 16, "c1_in_channels": 32, "c1_channels": 8}
SEGMENTOR = BACKBONE | {"model.decode_head": {"in_channels": 96, **HEAD}}
NARROW = {
    "leaf_aspp.py": BACKBONE
    | {
        "model.neck": {"in_channels": 96, "out_channels": 16},
        "model.decode_head": {"in_channels": 16, **HEAD},
    },
    "spot_aspp.py": SEGMENTOR,
    "axial_deeplabv3plus.py": SEGMENTOR,
    "leaf_classifier.py": BACKBONE | {"model.decode_head": {"in_channels": 96, "channels": 96}},
    "yolox_leaf.py": BACKBONE
    | {
        "model.neck": {"in_channels": [48, 192, 96], "out_channels": 16},
        "model.bbox_head": {"in_channels": 16, "feat_channels": 16, "stacked_convs": 1},
    },
}


def test_the_demo_lands_near_the_drawn_truth(tmp_path):
    run = CliRunner().invoke(app, ["demo", "--out", str(tmp_path), "--steps", "200"])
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
    shipped_config = cascade_training.shipped_config

    def shrunk(name, *arguments, **options):
        """The same layers, narrow enough to learn drawn leaves in seconds."""
        cfg = shipped_config(name, *arguments, **options)
        set_input_size(cfg, 64)
        cfg.merge_from_dict(NARROW[name])
        cfg.train_dataloader.batch_size = 4
        cfg.optim_wrapper.optimizer = {"type": "Adam", "lr": 0.005, "weight_decay": 0}
        if name == "yolox_leaf.py":
            del cfg.train_dataloader.dataset.pipeline[:3]  # mosaic and mixup
        elif name == "axial_deeplabv3plus.py":
            del cfg.train_dataloader.dataset.pipeline[3:-1]  # cropping and colour changes
            cfg.train_dataloader.dataset.pipeline[2].ratio_range = (1, 1)
            cfg.param_scheduler = []
            cfg.model.decode_head.loss_decode = {"type": "LeafCrossEntropyLoss"}
        return cfg

    monkeypatch.setattr(cascade_training, "shipped_config", shrunk)
    labels, model = tmp_path / "labels", tmp_path / "model"
    write_drawn_leaves(labels, 5, seed=8, size=(96, 96))
    steps = {name: {"detector": 300, "classifier": 2}.get(name, 50) for name in views}
    fit(labels, out=model, recipe=recipe, steps=steps, pretrained=False, holdout=False)
    stages = open_model_folder(model).manifest.stages
    assert {name: spec.view for name, spec in stages.items()} == views
    assert predict(labels, model=model, out=tmp_path / "results").ok == 5
    assert evaluate(labels, model=model, out=tmp_path / "scores")["outline_iou"] > 70
