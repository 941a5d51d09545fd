"""Time `predict` beside its peers, in one run, and print the ratios.

    python benchmarks/speed.py DATA --plain MODEL --field MODEL

DATA holds coffee/ and leaf-boxes/. The peers are untrained, which does not change their time.
Ultralytics is timed only if it is installed.
"""

import argparse
import os
import shutil
import subprocess
import sys
import time
from collections.abc import Callable
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory

import cv2
import numpy as np
import peers
from field_accuracy import COFFEE_CLASSES, cluttered

from mm_leafdisease import CascadeInferencer, predict
from mm_leafdisease.tool.labels.read import read_labels
from mm_leafdisease.utils.progress import console
from mm_leafdisease.utils.threads import map_in_threads

ROUNDS = 3
Batch = Callable[[list[Path]], object]


def ms_per_photo(jobs: dict[str, tuple[Batch, list[Path]]]) -> dict[str, float]:
    """The best of a few rounds, taken in turn so that all meet the same machine."""
    best = dict.fromkeys(jobs, np.inf)
    for _ in range(ROUNDS):
        for name, (work, photos) in jobs.items():
            started = time.perf_counter()
            work(photos)
            best[name] = min(best[name], 1000 * (time.perf_counter() - started) / len(photos))
    return best


def threaded(work: Callable[[Path], object]) -> Batch:
    return lambda photos: sum(1 for _ in map_in_threads(work, photos))


def looped(work: Callable[[Path], object]) -> Batch:
    return lambda photos: sum(1 for _ in map(work, photos))


def predicting(model: Path, scratch: Path, save: str) -> Batch:
    cascade = CascadeInferencer(model, device="cpu")

    def run(photos: list[Path]) -> None:
        shutil.rmtree(scratch / "results", ignore_errors=True)
        predict(photos, model=cascade, out=scratch / "results", save=save)

    return run


def cold_seconds(*arguments: object) -> float:
    command = [sys.executable, "-m", "mm_leafdisease", *map(str, arguments)]
    run = looped(lambda _: subprocess.run(command, check=True, capture_output=True))
    return ms_per_photo({"": (run, [Path()])})[""] / 1000


def report(title: str, times: dict[str, float]) -> None:
    ours = next(iter(times.values()))
    print(f"\n| {title} | ms a photo | ÷ first row |\n|---|---|---|")
    for name, value in times.items():
        print(f"| {name} | {value:.1f} | {value / ours:.2f} |")


def time_plain(data: Path, model: Path, scratch: Path) -> None:
    photos = sorted((data / "coffee/train/images").iterdir())
    jobs = {
        "`predict --save none`": (predicting(model, scratch, "none"), photos),
        "`predict`, overlays and report": (predicting(model, scratch, "overlays,report"), photos),
        "`CascadeInferencer`, one thread": (looped(CascadeInferencer(model)), photos[:100]),
        "`CascadeInferencer` on a list": (CascadeInferencer(model), photos[:100]),
        "U-Net in a torch loop": (looped(peers.unet_in_torch()), photos[:30]),
        "U-Net on OpenVINO, in a loop": (looped(peers.unet_in_openvino(alone=True)), photos[:60]),
        "U-Net on OpenVINO, one thread per core": (
            threaded(peers.unet_in_openvino(alone=False)),
            photos[:60],
        ),
        "Decoding alone, one thread per core": (threaded(peers.decode), photos),
    }
    report("`plain`, 2048×1024", ms_per_photo(jobs))
    one = cold_seconds(
        "predict", photos[0], "--model", model, "--out", scratch / "1", "--overwrite"
    )
    print(f"\nCold start: one photo {one:.2f} s, --help {cold_seconds('--help'):.2f} s")


def time_field(data: Path, model: Path, scratch: Path) -> None:
    coffee = read_labels([data / "coffee/val"], COFFEE_CLASSES)
    scenes = cluttered(coffee, data / "leaf-boxes/val", scratch, [4] * 60, seed=1)
    photos = [photo.path for photo in scenes.photos]
    jobs = {
        "`predict --save none`": (predicting(model, scratch, "none"), photos),
        "`predict`, overlays and report": (predicting(model, scratch, "overlays,report"), photos),
        "Decoding alone, one thread per core": (threaded(peers.decode), photos),
    }
    if find_spec("ultralytics"):
        jobs["Ultralytics YOLO11n-seg on OpenVINO"] = looped(peers.ultralytics(scratch)), photos
    report("`field`, 1920×1080, four leaves", ms_per_photo(jobs))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--plain", type=Path)
    parser.add_argument("--field", type=Path)
    options = parser.parse_args()
    console.quiet = True
    print(f"{os.cpu_count()} cores, OpenCV {cv2.__version__}")
    with TemporaryDirectory() as scratch:
        if options.plain:
            time_plain(options.data, options.plain, Path(scratch))
        if options.field:
            time_field(options.data, options.field, Path(scratch))


if __name__ == "__main__":
    main()
