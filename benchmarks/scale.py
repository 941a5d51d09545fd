"""Time and peak memory of `predict` on small, large and crowded photos.

    python benchmarks/scale.py DATA MODEL

DATA holds coffee/, and MODEL was fitted on it. Times include starting the command.
"""

import os
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import cv2
import numpy as np


def run(model: Path, photo: np.ndarray, suffix: str, count: int) -> str:
    with TemporaryDirectory() as scratch:
        photos, out = Path(scratch, "photos"), Path(scratch, "out")
        photos.mkdir()
        cv2.imwrite(str(photos / f"0{suffix}"), photo)
        for number in range(1, count):
            (photos / f"{number}{suffix}").hardlink_to(photos / f"0{suffix}")
        command = [sys.executable, "-m", "mm_leafdisease", "predict", photos, "--model", model]
        started = time.perf_counter()
        process = subprocess.Popen(
            [*command, "--out", out], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
        )
        peak_kb = 0
        while process.poll() is None:
            status = Path(f"/proc/{process.pid}/status").read_text().split()
            peak_kb = int(status[status.index("VmHWM:") + 1]) if "VmHWM:" in status else peak_kb
            time.sleep(0.02)
        seconds = time.perf_counter() - started
        rows = len((out / "leaves.csv").read_text().splitlines()) - 1
    return f"{count} | {rows / count:g} | {1000 * seconds / count:.0f} | {peak_kb / 1024:.0f}"


def main(data: Path, model: Path) -> None:
    leaves = [cv2.imread(str(path)) for path in sorted((data / "coffee/val/images").iterdir())]
    small = [
        cv2.resize(leaves[n % 50], (800, 400), interpolation=cv2.INTER_AREA) for n in range(60)
    ]
    tray = np.vstack([np.hstack(small[row : row + 6]) for row in range(0, 60, 6)])

    def sized(width: int) -> np.ndarray:
        return cv2.resize(leaves[0], (width, width // 2), interpolation=cv2.INTER_AREA)

    print(f"{os.cpu_count()} cores\n| Input | Photos | Leaves a photo | ms a photo | Peak MB |")
    for name, photo, suffix, count in [
        ("256 px JPEG", sized(256), ".jpg", 300),
        ("2 MP PNG", leaves[0], ".png", 100),
        ("12 MP JPEG", sized(4900), ".jpg", 100),
        ("12 MP JPEG", sized(4900), ".jpg", 1000),
        ("48 MP JPEG", sized(9800), ".jpg", 30),
        ("140 MP TIFF", sized(16730), ".tif", 1),
        ("60 leaves, 19 MP JPEG", tray, ".jpg", 6),
    ]:
        print(f"| {name} | {run(model, photo, suffix, count)} |", flush=True)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
