"""The whole job on drawn leaves, with nothing to download."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from mm_leafdisease.tool.apis.fit import fit
from mm_leafdisease.tool.apis.full_install import require_full_install
from mm_leafdisease.tool.apis.inferencer import CascadeInferencer
from mm_leafdisease.tool.apis.predict import PredictSummary, predict
from mm_leafdisease.tool.augmentation.drawn_leaves import write_drawn_leaves
from mm_leafdisease.tool.labels.read import read_labels
from mm_leafdisease.tool.model_folder import claim_model_folder
from mm_leafdisease.tool.scoring.scoring import compare_photos, score
from mm_leafdisease.utils.files import write_whole
from mm_leafdisease.utils.output_dir import check_output_dir

MARK = "demo.txt"
MINUTES = 1.5


@dataclass(frozen=True)
class DemoResult:
    results: PredictSummary
    metrics: dict[str, Any]  # of the new photos, against what was drawn


def demo(*, out: str | Path, steps: int | None = None, overwrite: bool = False) -> DemoResult:
    """Draw `out`/labels, fit `out`/model, and measure `out`/photos into `out`/results."""
    require_full_install("demo")
    out = Path(out)
    foreign = () if (out / MARK).is_file() else ("labels", "photos")
    check_output_dir(out, (), overwrite=overwrite, foreign=foreign)
    claim_model_folder(out / "model", overwrite=overwrite)
    write_whole(out / MARK, "All in this folder was drawn and measured by `leafdisease demo`.\n")
    write_drawn_leaves(out / "labels", 60, seed=0)
    write_drawn_leaves(out / "photos", 6, seed=1, leaves=3)
    fitted = fit(
        out / "labels",
        out=out / "model",
        recipe="plain",
        minutes=None if steps else MINUTES,
        steps=steps,
        overwrite=overwrite,
    )
    model = CascadeInferencer(fitted.model)
    results = predict(out / "photos", model=model, out=out / "results", overwrite=overwrite)
    truth = read_labels([out / "photos"], lesion_classes=model.lesion_classes)
    return DemoResult(results, score(compare_photos(model, truth)))
