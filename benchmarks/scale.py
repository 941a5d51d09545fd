"""Time and peak memory of each command, on small and large inputs.

    python benchmarks/scale.py DATA MODEL [photos] [labels]

DATA holds coffee/, and MODEL was fitted on it. Times include starting the command.
"""

import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import cv2
import numpy as np
from field_accuracy import COFFEE_CLASSES

CLASSES = f"--classes={COFFEE_CLASSES}"


def run(*arguments: object) -> tuple[float, float]:
    """The seconds and the peak MB of one command."""
    command = [sys.executable, "-m", "mm_leafdisease", *map(str, arguments)]
    started, peak_kb = time.perf_counter(), 0
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    while process.poll() is None:
        status = Path(f"/proc/{process.pid}/status").read_text().split()
        peak_kb = int(status[status.index("VmHWM:") + 1]) if "VmHWM:" in status else peak_kb
        time.sleep(0.02)
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, command)
    return time.perf_counter() - started, peak_kb / 1024


def predict_copies(model: str, photo: np.ndarray, suffix: str, count: int) -> str:
    with TemporaryDirectory() as scratch:
        photos, out = Path(scratch, "photos"), Path(scratch, "out")
        photos.mkdir()
        cv2.imwrite(str(photos / f"0{suffix}"), photo)
        for number in range(1, count):
            (photos / f"{number}{suffix}").hardlink_to(photos / f"0{suffix}")
        seconds, peak = run("predict", photos, "--model", model, "--out", out)
        rows = len((out / "leaves.csv").read_text().splitlines()) - 1
    return f"{count:,} | {rows / count:g} | {1000 * seconds / count:,.0f} | {peak:,.0f}"


def time_photos(data: Path, model: str) -> None:
    leaves = [cv2.imread(str(path)) for path in sorted((data / "coffee/val/images").iterdir())]
    small = [
        cv2.resize(leaves[n % 50], (800, 400), interpolation=cv2.INTER_AREA) for n in range(60)
    ]
    tray = np.vstack([np.hstack(small[row : row + 6]) for row in range(0, 60, 6)])

    def sized(width: int) -> np.ndarray:
        return cv2.resize(leaves[0], (width, width // 2), interpolation=cv2.INTER_AREA)

    print("| Input | Photos | Leaves a photo | ms a photo | Peak MB |")
    for name, photo, suffix, count in [
        ("256 px JPEG", sized(256), ".jpg", 300),
        ("2 MP PNG", leaves[0], ".png", 100),
        ("12 MP JPEG", sized(4900), ".jpg", 100),
        ("12 MP JPEG", sized(4900), ".jpg", 10_000),
        ("48 MP JPEG", sized(9800), ".jpg", 30),
        ("140 MP TIFF", sized(16730), ".tif", 1),
        ("60 leaves, 19 MP JPEG", tray, ".jpg", 6),
    ]:
        print(f"| {name} | {predict_copies(model, photo, suffix, count)} |", flush=True)


def link_labels(train: Path, folder: Path, count: int) -> None:
    """`count` labelled photos, going round the training set."""
    photos = sorted((train / "images").iterdir())
    for kind in "images", "masks":
        (folder / kind).mkdir(parents=True)
    for number in range(count):
        photo = photos[number % len(photos)]
        (folder / f"images/{number}.jpg").symlink_to(photo)
        (folder / f"masks/{number}.png").symlink_to(train / f"masks/{photo.stem}_mask.png")


def time_labels(data: Path, model: str) -> None:
    print("| Command | Photos | Seconds | Peak MB |")
    for count in 200, 2000:
        with TemporaryDirectory() as scratch:
            labels, design = Path(scratch, "labels"), Path(scratch, "design.csv")
            link_labels(data.resolve() / "coffee/train", labels, count)
            rows = (
                f"{n}.jpg,{n % 20},{7 * (n // 20 % 5)},{n % 4},{n % 20 // 4}" for n in range(count)
            )
            design.write_text("\n".join(["photo,plot,date,treatment,block", *rows]))
            for name, *arguments in [
                ("check", labels, CLASSES),
                ("prepare", labels, CLASSES),
                ("fit", labels, CLASSES, "--recipe=plain", "--steps=60"),
                ("evaluate", labels, CLASSES, "--model", model),
                ("predict", labels / "images", "--model", model),
                ("summarize", Path(scratch, "predict"), "--design", design, "--leaves=main"),
            ]:
                seconds, peak = run(name, *arguments, "--out", Path(scratch, name))
                print(f"| `{name}` | {count:,} | {seconds:.1f} | {peak:,.0f} |", flush=True)


if __name__ == "__main__":
    data, model, *parts = sys.argv[1:]
    for part in parts or ("photos", "labels"):
        {"photos": time_photos, "labels": time_labels}[part](Path(data), model)
