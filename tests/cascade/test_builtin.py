import numpy as np
from pytest import approx
from typer.testing import CliRunner

from mm_leafdisease import CascadeInferencer
from mm_leafdisease.tool.cascade.pipeline import Cascade
from mm_leafdisease.tool.cli.main import app
from mm_leafdisease.tool.fitting.trained_stage import load_trained_stage
from mm_leafdisease.tool.imaging.photo import open_photo
from mm_leafdisease.tool.model_folder import open_model_folder
from mm_leafdisease.utils.builtin_models import BUILTIN


def test_it_is_small_and_its_card_gives_its_own_scores():
    for model in "coffee", "leaf":
        assert sum(path.stat().st_size for path in (BUILTIN / model).iterdir()) < 40_000_000
    scores = open_model_folder("builtin:coffee").manifest.training["scores"]
    card = (BUILTIN / "coffee/README.md").read_text(encoding="utf-8")
    assert "| {lesion_iou:.1f} | {severity_ccc:.3f} | {severity_mae:.2f} |".format(**scores) in card


def test_it_runs_only_by_name_and_flags_leaves_that_are_not_coffee(drawn_labels, tmp_path):
    command = ["predict", str(drawn_labels), "--out", str(tmp_path)]
    assert CliRunner().invoke(app, command).exit_code == 2
    run = CliRunner().invoke(app, [*command, "--model", "builtin:coffee"])
    assert (run.exit_code, "20 measured" in run.output) == (0, True), run.output
    assert (tmp_path / "leaves.csv").read_text(encoding="utf-8").count("unfamiliar") >= 18


def test_its_weights_still_fit_the_shipped_configs(drawn_labels):
    """CUDA and `fit --from` rebuild a stored model's networks from them."""
    folder = open_model_folder("builtin:coffee")
    stages = {name: load_trained_stage(folder, name).in_torch() for name in folder.manifest.stages}
    in_torch = Cascade(folder.manifest, stages)
    exported = CascadeInferencer("builtin:coffee", device="cpu")
    photos = sorted(drawn_labels.glob("*.jpg"))[:5]
    severities = [exported(photo).severity_pct for photo in photos]
    assert np.max(severities) > 1
    # int8 moves most where a network is undecided, as this one is on drawn leaves.
    assert [in_torch(open_photo(p)).severity_pct for p in photos] == approx(severities, abs=2.5)
