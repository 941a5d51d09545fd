"""Labelled leaves in, a trained and scored model folder out."""

import time
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from mm_leafdisease.errors import InputError
from mm_leafdisease.tool.apis.full_install import require_full_install
from mm_leafdisease.tool.apis.prepare import read_splits
from mm_leafdisease.tool.fitting.recipes import describe_stages, recipe_named, stages_to_train
from mm_leafdisease.tool.fitting.workspace import close_workspace, has_progress, open_workspace
from mm_leafdisease.tool.imaging.find import find_photos
from mm_leafdisease.tool.imaging.photo import photo_digest
from mm_leafdisease.tool.labels.read import read_labels
from mm_leafdisease.tool.labels.split import folds as split_in_folds
from mm_leafdisease.tool.labels.split import overlap
from mm_leafdisease.tool.model_folder import StageName, claim_model_folder, open_model_folder
from mm_leafdisease.tool.scoring.scoring import compare_photos, score
from mm_leafdisease.utils.files import Paths, as_paths
from mm_leafdisease.utils.progress import console


@dataclass(frozen=True)
class FitResult:
    model: Path
    metrics: dict[str, Any]  # as in metrics.json, on photos that training never saw
    steps: dict[StageName, int]
    skipped_steps: int  # to end on time, on a machine that turned slow
    seen_in_training: list[str]  # scored photos that this fit, or `start_from`, learnt from too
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
    pretrained: bool = True,
    overwrite: bool = False,
) -> FitResult:
    """Train the stages of `recipe` that the labels can teach, and write the model folder `out`.

    `minutes` bounds the whole call. `steps`, one count or one for each stage, takes its place and
    with `seed` repeats a run. With `folds`, the scores are cross-validated and the model learns
    from every photo. An interrupted call carries on when repeated.
    """
    started = time.monotonic()
    require_full_install("fit")
    out, chosen = Path(out), recipe_named(recipe)
    _check_options(minutes, steps, folds, val)
    claim_model_folder(out, overwrite=overwrite)
    earlier = open_model_folder(start_from) if start_from else None
    if backgrounds:
        if recipe != "field":
            raise InputError("--backgrounds is for composing scenes: use it with --recipe field.")
        find_photos([Path(backgrounds)])
    if minutes is None and steps is None:
        minutes = chosen.minutes

    learnt = set(earlier.manifest.learnt_from if earlier else ())
    if folds:
        train = read_labels(as_paths(labels), classes)
        rounds = [*split_in_folds(train, folds, seed, learnt), (train, None)]
        splits, twins = {"train": train}, []
    else:
        splits = read_splits(as_paths(labels), as_paths(val), classes, seed, learnt)
        train, rounds = splits["train"], [(splits["train"], splits["val"])]
        twins = overlap(train, splits["val"])
    held_out = [photo for _, scored in rounds if scored and learnt for photo in scored.photos]
    twins += [p.name for p in held_out if photo_digest(p.path) in learnt and p.name not in twins]
    stages = stages_to_train(chosen, train)
    console.print(describe_stages(chosen, stages, train))
    step_counts = _steps_by_stage(steps, stages)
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

    from mm_leafdisease.datasets.leaf_samples import forget_stock
    from mm_leafdisease.tool.fitting.cascade_training import Training

    training = Training(
        recipe=chosen,
        stages=stages,
        steps=step_counts,
        seed=seed,
        pretrained=pretrained,
        backgrounds=Path(backgrounds) if backgrounds else None,
        start_from=earlier,
    )
    workspace = open_workspace(out, settings, splits, overwrite=overwrite or not has_progress(out))
    records = []
    try:
        for number, (taught, scored) in enumerate(rounds):
            left = None if minutes is None else started + 60 * minutes - time.monotonic()
            seconds = None if left is None else left / (len(rounds) - number)
            count = len(scored.photos) if scored else 0
            model = training.run(taught, workspace / str(number), seconds, count)
            if scored:
                records += compare_photos(model.cascade, scored)
    finally:
        forget_stock()

    manifest, metrics = model.cascade.manifest, score(records)
    manifest.recipe = recipe
    numbers = {key: value for key, value in metrics.items() if isinstance(value, int | float)}
    manifest.training = {**settings, "photos": len(train.photos), "scores": numbers}
    manifest.learnt_from = sorted(learnt | {photo_digest(photo.path) for photo in train.photos})
    model.write(out)
    close_workspace(out)
    trained_steps = {name: spec.steps or 0 for name, spec in manifest.stages.items()}
    failed = {path: why for part in splits.values() for path, why in part.failed.items()}
    return FitResult(out, metrics, trained_steps, sum(training.skipped_steps), twins, failed)


def _check_options(minutes: float | None, steps: object, folds: int | None, val: Paths) -> None:
    if minutes is not None and steps is not None:
        raise InputError("--minutes and --steps both set the length of training: give one.")
    if minutes is not None and not 0 < minutes < float("inf"):
        raise InputError(f"--minutes is {minutes}: give a number above 0.")
    if folds is not None and as_paths(val):
        raise InputError("--folds and --val both choose the photos to score on: give one.")
    if folds is not None and folds < 2:
        raise InputError(f"--folds is {folds}: give 2 or more.")


def _steps_by_stage(
    steps: int | Mapping[str, int] | None, stages: list[StageName]
) -> dict[StageName, int] | None:
    if steps is None:
        return None
    given = dict.fromkeys(stages, steps) if isinstance(steps, int) else steps
    if set(given) != set(stages) or min(given.values()) < 1:
        example = ",".join(f"{name}=500" for name in stages)
        raise InputError(f"--steps needs a count above 0, or one for each stage: {example}")
    return {name: given[name] for name in stages}
