"""Test the two papers' claims on `wild`, from the photo to its main leaf's severity.

    python benchmarks/claims.py DATA WORK [STEPS [SEEDS [SYSTEM ...]]]

Every network trains on the outlined photos of `wild/train`, at one size and length.
The same command resumes.
"""

import os
import sys
from dataclasses import replace
from functools import partial
from pathlib import Path

import cv2
import numpy as np
from mmengine.config import Config
from wild import Masks, largest_region, masks_of, photo_rows, scores

from mm_leafdisease import CascadeInferencer
from mm_leafdisease.engine import set_dataset, set_input_size, set_steps
from mm_leafdisease.tool.comparison.runs import compare
from mm_leafdisease.tool.dataset_folder.writer import write_dataset
from mm_leafdisease.tool.imaging.crops import box_view
from mm_leafdisease.tool.imaging.photo import open_photo
from mm_leafdisease.tool.labels.read import read_labels
from mm_leafdisease.tool.own_output import is_dataset
from mm_leafdisease.tool.structures import FIRST_LESION

REPO = Path(__file__).parents[1]
SIDE, STEPS, SEEDS, RESAMPLES = 160, 1000, 3, 2000
# Each stage's config. A lesion stage alone is trained on, and given, the whole photo.
SYSTEMS = {
    "LS-ASPP": {"outline": "leaf_aspp", "lesions": "spot_aspp"},
    "one stage": {"lesions": "spot_aspp"},
    "kiwi": {"detector": "yolox_leaf", "lesions": "axial_deeplabv3plus"},
    "whole photo": {"lesions": "axial_deeplabv3plus"},
    "no MRA": {"outline": "leaf_no_mra", "lesions": "spot_aspp"},
    "plain ASPP": {"outline": "leaf_aspp", "lesions": "spot_plain_aspp"},
    "cross-entropy": {"outline": "leaf_aspp", "lesions": "spot_cross_entropy"},
    "no attention": {"detector": "yolox_leaf", "lesions": "no_axial_attention"},
    "no noise": {"detector": "yolox_leaf", "lesions": "no_noise"},
    "U-Net": {"lesions": "unet"},
}
CLAIMS = {
    "Two stages against one": ("LS-ASPP", "one stage"),
    "MRA against ASPP": ("LS-ASPP", "no MRA"),
    "CBAM with small rates against ASPP": ("LS-ASPP", "plain ASPP"),
    "Adaptive loss against cross-entropy": ("LS-ASPP", "cross-entropy"),
    "Detection first against the whole photo": ("kiwi", "whole photo"),
    "Axial attention against none": ("kiwi", "no attention"),
    "Noisy decay against the same without noise": ("kiwi", "no noise"),
}


def write_datasets(data: Path, work: Path) -> None:
    if is_dataset(work / "leaves"):
        return
    splits = {}
    for split in "train", "val":
        labels = read_labels([data / "wild" / split], "leaf=main_leaf,lesion=masks")
        outlined = tuple(photo for photo in labels.photos if photo.has_outlines)
        splits[split] = replace(labels, photos=outlined)
        for number, photo in enumerate(outlined):
            masks = photo.masks()
            pair = open_photo(photo.path).pixels(), masks.classes * (masks.instances > 0)
            for folder, image in zip(("img_dir", "ann_dir"), pair, strict=True):
                (work / "photos" / folder / split).mkdir(parents=True, exist_ok=True)
                cv2.imwrite(str(work / "photos" / folder / split / f"{number}.png"), image)
    write_dataset(splits, work / "leaves")


def trained(name: str, work: Path, steps: int, seed: int, *, whole: bool) -> tuple[Path, Path]:
    (path,) = [*REPO.glob(f"configs/{name}.py"), *REPO.glob(f"projects/*/{name}.py")]
    cfg, run = Config.fromfile(path), f"{name}_whole" if whole else name
    set_input_size(cfg, SIDE)
    set_steps(cfg, steps)
    cfg.train_cfg.val_interval = cfg.default_hooks.checkpoint.interval = steps
    if whole:
        set_dataset(cfg, data_root=str(work / "photos"), classes=cfg.classes)
    compare({run: cfg}, [seed], work / str(steps))
    folder = work / str(steps) / run / f"seed_{seed}"
    return folder / path.name, folder / f"iter_{steps}.pth"


def in_one_pass(model: CascadeInferencer, path: Path) -> Masks:
    photo, stage = open_photo(path), model.networks["lesions"]
    (outputs,) = stage.run([box_view((0, 0, *photo.size), stage.spec.sizing, 0).cut(photo)])
    classes = cv2.resize(outputs["logits"].transpose(1, 2, 0), photo.size).argmax(2)
    return largest_region(classes > 0), classes >= FIRST_LESION


def rows_of(system: str, data: Path, work: Path, steps: int, seed: int) -> np.ndarray:
    kept, stages = work / str(steps) / f"{system} {seed}.npy", SYSTEMS[system]
    if not kept.is_file():
        whole = len(stages) == 1
        pairs = {key: trained(name, work, steps, seed, whole=whole) for key, name in stages.items()}
        model = CascadeInferencer.from_checkpoints(**pairs)
        np.save(kept, photo_rows(partial(in_one_pass if whole else masks_of, model), data))
    return np.load(kept)


def mean_scores(runs: np.ndarray) -> np.ndarray:
    return np.mean([list(scores(rows).values()) for rows in runs], 0)


def difference(first: np.ndarray, second: np.ndarray) -> list[str]:
    """With a 95% interval from resampling the photos and the seeds, alike for both."""
    rng, (seeds, photos, _) = np.random.default_rng(0), first.shape
    draws = (
        np.ix_(rng.integers(seeds, size=seeds), rng.integers(photos, size=photos))
        for _ in range(RESAMPLES)
    )
    changes = [mean_scores(first[draw]) - mean_scores(second[draw]) for draw in draws]
    cells = zip(
        mean_scores(first) - mean_scores(second),
        *np.percentile(changes, (2.5, 97.5), axis=0),
        (0, 1, 1, 3),
        strict=True,
    )
    return [f"{x:+.{n}f} ({low:+.{n}f} to {high:+.{n}f})" for x, low, high, n in cells]


def main(data: Path, work: Path, steps: int, seeds: int, systems: list[str]) -> None:
    write_datasets(data, work)
    os.environ["LEAF_DATA"] = str(work / "leaves")
    by_seed = [
        [rows_of(name, data, work, steps, seed) for name in systems] for seed in range(seeds)
    ]
    runs = dict(zip(systems, np.swapaxes(by_seed, 0, 1), strict=True))
    print("| |", " | ".join(scores(by_seed[0][0])), "|")
    for name, own in runs.items():
        print(f"| {name} |", " | ".join(f"{x:.3g}" for x in mean_scores(own)), "|")
    for claim, (first, second) in CLAIMS.items():
        if first in runs and second in runs:
            print(f"| {claim} |", " | ".join(difference(runs[first], runs[second])), "|")


if __name__ == "__main__":
    data, work, *rest = sys.argv[1:]
    steps, seeds = [*map(int, rest[:2]), *(STEPS, SEEDS)[len(rest) :]]
    main(Path(data), Path(work).resolve(), steps, seeds, rest[2:] or list(SYSTEMS))
