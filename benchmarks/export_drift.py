"""How far a model's exported stages are from the same weights in torch.

python benchmarks/export_drift.py DATA MODEL

DATA holds coffee/, and MODEL was fitted on it.
"""

import sys
from pathlib import Path

import numpy as np
from field_accuracy import COFFEE_CLASSES

from mm_leafdisease import CascadeInferencer
from mm_leafdisease.tool.cascade.pipeline import Cascade
from mm_leafdisease.tool.fitting.trained_stage import load_trained_stage
from mm_leafdisease.tool.labels.read import read_labels
from mm_leafdisease.tool.model_folder import open_model_folder
from mm_leafdisease.tool.scoring.scoring import compare_photos, score


def main(data: Path, model: Path) -> None:
    labels, folder = read_labels([data / "coffee/val"], COFFEE_CLASSES), open_model_folder(model)
    stages = {name: load_trained_stage(folder, name).in_torch() for name in folder.manifest.stages}
    cascades = {
        "exported": CascadeInferencer(model, device="cpu"),
        "torch": CascadeInferencer(Cascade(folder.manifest, stages)),
    }
    severities = []
    for name, cascade in cascades.items():
        records = compare_photos(cascade, labels)
        severities.append([record.leaves[0].severity_pct for record in records])
        print(f"{name}: lesion IoU {score(records)['lesion_iou']:.2f}")
    print(f"Severities differ by {np.abs(np.subtract(*severities)).mean():.3f} points on average")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
