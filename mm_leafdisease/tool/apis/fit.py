"""Labelled leaves in, a trained and scored model folder out."""

from collections.abc import Mapping
from dataclasses import dataclass
from math import inf
from pathlib import Path
from typing import Any

from mm_leafdisease.errors import InputError
from mm_leafdisease.tool.apis.devices import training_device
from mm_leafdisease.tool.apis.full_install import require_full_install
from mm_leafdisease.tool.apis.prepare import read_splits
from mm_leafdisease.tool.fitting.kept_stages import stages_to_keep
from mm_leafdisease.tool.fitting.recipes import (
    Recipe,
    describe_stages,
    recipe_named,
    stages_to_train,
)
from mm_leafdisease.tool.fitting.starting_model import (
    GENERAL_MODEL,
    general_model,
    keeps_outline,
)
from mm_leafdisease.tool.fitting.time_budget import Clock, Deadline
from mm_leafdisease.tool.fitting.workspace import close_workspace, open_workspace
from mm_leafdisease.tool.imaging.find import find_photos
from mm_leafdisease.tool.imaging.photo import photo_digest
from mm_leafdisease.tool.labels.read import read_labels
from mm_leafdisease.tool.labels.split import folds as split_in_folds
from mm_leafdisease.tool.labels.split import overlap
from mm_leafdisease.tool.labels.truth import LabelSet
from mm_leafdisease.tool.model_folder import StageName, claim_model_folder, open_model_folder
from mm_leafdisease.tool.scoring.scoring import compare_photos, score
from mm_leafdisease.utils.files import Paths, as_paths
from mm_leafdisease.utils.progress import console


@dataclass(frozen=True)
class FitResult:
    model: Path
    metrics: dict[str, Any]  # as in metrics.json, on held-out photos; empty if there are none
    steps: dict[StageName, int]  # of each stage that was trained
    seen_in_training: list[str]  # scored photos that this fit, or `start_from`, also trained on
    failed: dict[str, str]  # why a file was left out, by path


def fit(
    labels: Paths,
    *,
    out: str | Path,
    val: Paths = (),
    classes: str | None = None,
    recipe: str = "field",
    minutes: float | None = None,
    steps: int | Mapping[str, int] | None = None,
    seed: int = 0,
    backgrounds: str | Path | None = None,
    start_from: str | Path | None = None,
    folds: int | None = None,
    holdout: bool = True,
    pretrained: bool = True,
    device: str | None = None,
    overwrite: bool = False,
) -> FitResult:
    """Train the stages of `recipe` that there are labels for, and write the model folder `out`.

    `minutes` bounds the whole call. `steps`, one count or one for each stage, takes its place and
    with `seed` repeats a run. With `folds`, the scores are cross-validated and the model trains on
    every photo; without `holdout`, it does so unscored. An interrupted call resumes when repeated.
    """
    clock = Clock()
    require_full_install("fit")
    out, chosen = Path(out), recipe_named(recipe)
    _check_options(minutes, steps, folds, val, holdout)
    claim_model_folder(out, overwrite=overwrite)
    earlier = open_model_folder(start_from) if start_from else None
    if chosen.light and pretrained and start_from in (None, GENERAL_MODEL):
        earlier = general_model(chosen)
    if backgrounds and recipe != "field":
        raise InputError("--backgrounds is for composing scenes: use it with --recipe field.")
    if backgrounds and not find_photos([Path(backgrounds)]):
        raise InputError(f"{backgrounds} holds no photos. Add some, or leave out --backgrounds.")
    if minutes is None and steps is None:
        minutes = chosen.minutes
    device = training_device(device)

    trained_on = set(earlier.manifest.learnt_from if earlier else ())
    rounds: list[tuple[LabelSet, LabelSet | None]]
    if folds or not holdout:
        train = read_labels(as_paths(labels), classes)
        rounds = [*(split_in_folds(train, folds, seed, trained_on) if folds else ()), (train, None)]
        splits, seen = {"train": train}, []
    else:
        splits = read_splits(as_paths(labels), as_paths(val), classes, seed, trained_on)
        train, rounds = splits["train"], [(splits["train"], splits["val"])]
        seen = overlap(train, splits["val"])
    held_out = [photo for _, scored in rounds if scored and trained_on for photo in scored.photos]
    seen += [p.name for p in held_out if photo_digest(p.path) in trained_on and p.name not in seen]
    stages = stages_to_train(chosen, train)
    if earlier and chosen.light and keeps_outline(earlier, chosen, stages, steps, train):
        stages.remove("outline")
    kept = stages_to_keep(earlier.manifest, stages) if earlier else []
    console.print(describe_stages(chosen, stages, kept, train))
    step_counts = _steps_by_stage(steps, stages, chosen)
    settings = {
        "recipe": recipe,
        "minutes": minutes,
        "steps": step_counts,
        "seed": seed,
        "backgrounds": backgrounds and Path(backgrounds).name,
        "from": earlier and earlier.name,
        "folds": folds,
        "pretrained": pretrained,
    }

    from mm_leafdisease.tool.fitting.cascade_training import Training

    training = Training(
        recipe=chosen,
        stages=stages,
        kept=kept,
        steps=step_counts,
        seed=seed,
        pretrained=pretrained,
        device=device,
        backgrounds=Path(backgrounds) if backgrounds else None,
        start_from=earlier,
    )
    workspace = open_workspace(out, settings, splits, overwrite=overwrite)
    deadline, records = Deadline(clock, 60 * (minutes or inf)), []
    for number, (part, scored) in enumerate(rounds):
        own_time = deadline.share(1 / (len(rounds) - number))
        count = len(scored.photos) if scored else 0
        model = training.run(part, workspace / str(number), own_time, count)
        if scored and count:
            records += compare_photos(model.cascade, scored)

    manifest, metrics = model.cascade.manifest, score(records) if records else {}
    manifest.recipe = recipe
    numbers = {key: value for key, value in metrics.items() if isinstance(value, int | float)}
    manifest.training = {**settings, "photos": len(train.photos), "kept": kept, "scores": numbers}
    manifest.learnt_from = sorted(trained_on | {photo_digest(photo.path) for photo in train.photos})
    model.write(out)
    close_workspace(out)
    trained_steps = {name: manifest.stages[name].steps or 0 for name in stages}
    failed = {path: why for part in splits.values() for path, why in part.failed.items()}
    return FitResult(out, metrics, trained_steps, seen, failed)


def _check_options(
    minutes: float | None, steps: object, folds: int | None, val: Paths, holdout: bool
) -> None:
    if minutes is not None and steps is not None:
        raise InputError("--minutes and --steps both set the length of training: give one.")
    if minutes is not None and not 0 < minutes < inf:
        raise InputError(f"--minutes is {minutes}: give a number above 0.")
    if (folds is not None) + bool(as_paths(val)) + (not holdout) > 1:
        raise InputError("--val, --folds and --no-holdout each choose what is scored: give one.")
    if folds is not None and folds < 2:
        raise InputError(f"--folds is {folds}: give 2 or more.")


def _steps_by_stage(
    steps: int | Mapping[str, int] | None, stages: list[StageName], recipe: Recipe
) -> dict[StageName, int] | None:
    if steps is None:
        return None
    given = dict.fromkeys(stages, steps) if isinstance(steps, int) else steps
    if not set(stages) <= set(given) <= set(recipe.stages) or min(given.values()) < 1:
        example = ",".join(f"{name}=500" for name in stages)
        raise InputError(f"--steps needs a count above 0, or one for each stage: {example}")
    return {name: given[name] for name in stages}
