"""Fit `plain` on random draws of coffee/train, and score each on coffee/val.

python benchmarks/few_photos.py DATA --photos 10 --draws 3
"""

import argparse
import random
import shutil
from pathlib import Path
from tempfile import TemporaryDirectory

from field_accuracy import COFFEE_CLASSES

from mm_leafdisease import fit
from mm_leafdisease.utils.progress import console


def copy_draw(train: Path, folder: Path, count: int, draw: int) -> None:
    for kind in "images", "masks":
        (folder / kind).mkdir(parents=True)
    for photo in random.Random(draw).sample(sorted((train / "images").iterdir()), count):
        shutil.copy(photo, folder / "images")
        shutil.copy(train / "masks" / f"{photo.stem}_mask.png", folder / "masks")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--photos", type=int, nargs="+", default=[10])
    parser.add_argument("--draws", type=int, default=1)
    parser.add_argument("--steps", type=int, help="of the lesion stage, in place of 3 minutes")
    options = parser.parse_args()
    steps = options.steps and {"lesions": options.steps}
    console.quiet = True
    print("| Photos | Draw | Lesion steps | Lesion IoU | Severity CCC | MAE, points |")
    for count in options.photos:
        for draw in range(options.draws):
            with TemporaryDirectory() as scratch:
                labels = Path(scratch, "labels")
                copy_draw(options.data / "coffee/train", labels, count, draw)
                result = fit(
                    labels,
                    val=options.data / "coffee/val",
                    classes=COFFEE_CLASSES,
                    recipe="plain",
                    minutes=None if steps else 3,
                    steps=steps,
                    out=Path(scratch, "model"),
                )
            scores = "{lesion_iou:.1f} | {severity_ccc:.3f} | {severity_mae:.2f}"
            cells = f"{result.steps['lesions']} | {scores.format(**result.metrics)}"
            print(f"| {count} | {draw} | {cells} |", flush=True)


if __name__ == "__main__":
    main()
