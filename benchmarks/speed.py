"""Time `predict` beside its peers, in one run, and print the ratios.

    python benchmarks/speed.py DATA [plain] [one_leaf] [clutter] [mm_apis]

DATA holds coffee/, beans/ and labelme-examples/. The peers are untrained, which does not change
their time. Ultralytics is timed only if it is installed.
"""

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
from mm_leafdisease.tool.cli.process import tune_process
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


def predicting(model: str, scratch: Path, save: str) -> Batch:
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
    first = next(iter(times.values()))
    print(f"\n| {title} | ms a photo | ÷ first row |\n|---|---|---|")
    for name, value in times.items():
        print(f"| {name} | {value:.1f} | {value / first:.2f} |")


def ours(model: str, photos: list[Path], scratch: Path) -> dict[str, tuple[Batch, list[Path]]]:
    """The rows that every table has."""
    inferencer = CascadeInferencer(model)
    leaves = np.mean([len(result.leaves) for result in inferencer(photos[:30])])
    return {
        f"`predict --save none`, {leaves:.1f} leaves": (predicting(model, scratch, "none"), photos),
        "`predict`, overlays and report": (predicting(model, scratch, "overlays,report"), photos),
        "`CascadeInferencer` on a list": (inferencer, photos),
        "Decoding alone": (threaded(peers.decode), photos),
    }


def plain(data: Path, scratch: Path) -> None:
    model, photos = "builtin:coffee", sorted((data / "coffee/train/images").iterdir())[:200]
    jobs = ours(model, photos, scratch)
    for engine, int8 in ("OpenVINO", False), ("OpenVINO", True), ("ONNX Runtime", True):
        peer = threaded(peers.unet(engine, photos[0], int8=int8))
        jobs[f"U-Net on {engine}{', int8' * int8}"] = peer, photos[:30]
    report(f"`{model}`, 2048×1024", ms_per_photo(jobs))
    one = cold_seconds(
        "predict", photos[0], "--model", model, "--out", scratch / "1", "--overwrite"
    )
    print(f"\nCold start: one photo {one:.2f} s, --help {cold_seconds('--help'):.2f} s")


def one_leaf(data: Path, scratch: Path) -> None:
    model, photos = "builtin:leaf", sorted((data / "beans/val").glob("*.jpg"))
    results = zip(photos, CascadeInferencer(model)(photos), strict=True)
    photos = [photo for photo, result in results if len(result.leaves) == 1]
    jobs = ours(model, photos, scratch)
    for int8 in False, True:
        jobs[f"DINOv2-S{', int8' * int8}"] = threaded(peers.dinov2(scratch, int8=int8)), photos
    report(f"`{model}`, 448×448", ms_per_photo(jobs))


def clutter(data: Path, scratch: Path) -> None:
    coffee = read_labels([data / "coffee/val"], COFFEE_CLASSES)
    scenes = cluttered(coffee, data / "labelme-examples/bbox_detection", scratch, [4] * 30, seed=1)
    photos = [photo.path for photo in scenes.photos]
    jobs = ours("builtin:leaf", photos, scratch)
    if find_spec("ultralytics"):
        jobs["YOLO11n-seg on OpenVINO"] = looped(peers.ultralytics(scratch)), photos
    report("`builtin:leaf`, 1920×1080", ms_per_photo(jobs))


def mm_apis(data: Path, scratch: Path) -> None:
    """They run one stage, in torch, and give its class for every pixel of the photo."""
    from mmseg.apis import MMSegInferencer, inference_model, init_model

    from mm_leafdisease.engine import pretrained_stage

    photos = sorted((data / "beans/val").glob("*.jpg"))[:30]
    stage = pretrained_stage("builtin:leaf", "lesions")
    model, inferencer = init_model(*stage, device="cpu"), MMSegInferencer(*stage, device="cpu")
    jobs = {
        "`CascadeInferencer`, photo by photo": looped(CascadeInferencer("builtin:leaf")),
        "`inference_model`": looped(lambda photo: inference_model(model, str(photo))),
        "`MMSegInferencer`": lambda photos: inferencer(list(map(str, photos))),
    }
    report("`builtin:leaf`, 448×448", ms_per_photo({k: (job, photos) for k, job in jobs.items()}))


if __name__ == "__main__":
    parts = {part.__name__: part for part in (plain, one_leaf, clutter, mm_apis)}
    console.quiet = True
    tune_process()
    print(f"{os.cpu_count()} cores, OpenCV {cv2.__version__}")
    for name in sys.argv[2:] or parts:
        with TemporaryDirectory() as scratch:
            parts[name](Path(sys.argv[1]), Path(scratch))
