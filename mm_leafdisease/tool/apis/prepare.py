"""Labels in, a dataset folder for the stock MM tools out."""

import shutil
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path

from mm_leafdisease.errors import InputError
from mm_leafdisease.tool.dataset_folder.index import read_dataset, read_index
from mm_leafdisease.tool.dataset_folder.writer import write_dataset
from mm_leafdisease.tool.labels.checks.problems import Kind, Problem, describe_problems
from mm_leafdisease.tool.labels.read import read_labels
from mm_leafdisease.tool.labels.split import VAL_SHARE, overlap, split
from mm_leafdisease.tool.labels.truth import LabelSet
from mm_leafdisease.tool.own_output import DATASET_INDEX, is_dataset
from mm_leafdisease.utils.files import Paths, as_paths
from mm_leafdisease.utils.output_dir import check_output_dir
from mm_leafdisease.utils.progress import console

STAGING = ".preparing"


def prepare(
    labels: Paths,
    *,
    out: str | Path,
    val: Paths = (),
    classes: str | None = None,
    seed: int = 0,
    overwrite: bool = False,
) -> dict[str, LabelSet]:
    """Write the dataset folder `out`, and return its `train` and `val` labels."""
    out = Path(out)
    staging = out / STAGING
    check_output_dir(out, ["."], overwrite=True, inputs=[*as_paths(labels), *as_paths(val)])
    foreign = () if is_dataset(out) or staging.exists() else (path.name for path in out.glob("*"))
    check_output_dir(out, [DATASET_INDEX], overwrite=overwrite, foreign=foreign)
    splits = read_splits(as_paths(labels), as_paths(val), classes, seed)

    shutil.rmtree(staging, ignore_errors=True)
    written = write_dataset(splits, staging)
    if is_dataset(out):
        earlier = set(read_index(out).files)
        (out / DATASET_INDEX).unlink()
        for path in list(out.rglob("*")):
            if path.relative_to(out).as_posix() in earlier:
                path.unlink()
    for name in written:
        (out / name).parent.mkdir(parents=True, exist_ok=True)
        (staging / name).replace(out / name)
    shutil.rmtree(staging)
    return {
        name: replace(part, failed=splits[name].failed) for name, part in read_dataset(out).items()
    }


def read_prepared(folder: Path, classes: str | None) -> dict[str, LabelSet]:
    if classes:
        console.print(f"{folder} keeps the classes that it was prepared with: --classes is unused.")
    splits = read_dataset(folder)
    if unedited := sum(photo.unedited for photo in splits["train"].photos):
        console.print(f"{folder}: {unedited} training labels are exactly as a model wrote them.")
    return splits


def read_splits(
    labels: Sequence[Path],
    val: Sequence[Path],
    classes: str | None,
    seed: int,
    trained_on: Collection[str] = (),
) -> dict[str, LabelSet]:
    """Training and validation labels: by `val`, as they came split, or else split by the seed."""
    if len(labels) == 1 and is_dataset(labels[0]) and not val:
        return read_prepared(labels[0], classes)
    everything = read_labels(labels, classes)
    if parts := Counter(photo.split for photo in everything.photos if photo.split):
        counts = ", ".join(f"{count} {name}" for name, count in sorted(parts.items()))
        console.print(f"The labels come split ({counts}). Only the train part is trained on.")
    train, held_out = split(
        everything, val_share=0 if val else VAL_SHARE, seed=seed, trained_on=trained_on
    )
    if val:
        known = {"lesion_classes": everything.lesion_classes, "diseases": everything.diseases}
        held_out = to_score(read_labels(val, classes, **known), val[0])
        leaks = [Problem(Kind.LEAK, Path(name)) for name in overlap(train, held_out)]
        for line in describe_problems(leaks, most=3):
            console.print(line)
    if not held_out.photos:
        to_score(everything, labels[0])
        raise InputError(
            f"{labels[0]}: no photo can be held out to score on, which takes two photos or groups "
            "whose labels a person drew or corrected. Label more, give --val, or fit with "
            "--no-holdout."
        )
    return {"train": train, "val": held_out}


def to_score(labels: LabelSet, source: Path) -> LabelSet:
    """Without the labels that are still a model's own guesses."""
    edited = labels.where(lambda photo: not photo.unedited)
    if not edited.photos:
        raise InputError(
            f"{source}: all {len(labels.photos)} label files are still exactly as a model wrote "
            "them, so none can be scored on. Correct some, or tick the flag `checked` on those "
            "that are right."
        )
    return edited
