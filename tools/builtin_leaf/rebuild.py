"""Rebuild `builtin:leaf` from public photos.

    pip install transformers
    python tools/builtin_leaf/rebuild.py DATA WORK OUT

DATA holds wild/, beans/, blackgram/, strawberry/ and coffee/, of which only train/ is read.
WORK keeps the progress, so that the same command resumes. OUT is the model folder to write.
"""

import sys
from pathlib import Path

import torch
from choose_leaves import choose_leaves
from dino import describe
from sam import propose
from sources import Source, coffee_sources, field_sources
from students import CONFIGS, train_lesions, train_outline
from teacher import teach
from training_set import training_set

from mm_leafdisease.tool.fitting.exporting import export_stages
from mm_leafdisease.tool.fitting.stage_config import shipped_config, stage_spec
from mm_leafdisease.tool.fitting.trained_stage import TrainedStage, build_network
from mm_leafdisease.tool.imaging.photo import open_photo, photo_digest
from mm_leafdisease.tool.model_folder import write_model_folder

STEPS = {"outline": 21500, "lesions": 16000}


def write_model(sources: list[Source], work: Path, out: Path) -> None:
    """It is for any crop, so it gets no out-of-distribution check."""
    stages = {}
    for name, config in CONFIGS.items():
        cfg = shipped_config(config, ["lesion"])
        cfg.model.pop("auxiliary_head", None)
        saved, spec = torch.load(work / f"{name}.pth"), stage_spec(cfg, name, config)
        spec.config, spec.steps = config, saved["steps"]
        stages[name] = TrainedStage(
            spec, build_network(cfg, name, saved["state_dict"]), ("lesion",)
        )
    cascade, files = export_stages(stages, (open_photo(source.path) for source in sources[::63]))
    cascade.manifest.recipe = "field"
    cascade.manifest.training = {"photos": len(sources)}
    cascade.manifest.learnt_from = sorted({photo_digest(source.path) for source in sources})
    write_model_folder(out, cascade.manifest, files)


def main(data: Path, work: Path, out: Path) -> None:
    field, coffee = field_sources(data), coffee_sources(data)
    if not (work / "teacher" / f"{field[-1].key}.png").is_file():
        propose(field, work / "sam")
        describe(field + coffee[::5], work / "dino")
        choose_leaves(field, work)
        teach(field, coffee[::5], work)
    scenes, leaves = training_set(field + coffee, work)
    train_outline(scenes, STEPS["outline"], work / "outline.pth")
    train_lesions(scenes, leaves, STEPS["lesions"], work / "lesions.pth")
    write_model(field + coffee, work, out)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
