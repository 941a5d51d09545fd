"""Time and peak memory of each command, on small and large inputs.

    python benchmarks/scale.py DATA [photos] [labels] [memory] [tools]

DATA holds coffee/, rated/ and vine/. Times include starting the command.
"""

import json
import os
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import cv2
import numpy as np
import pillow_heif
from field_accuracy import COFFEE_CLASSES
from PIL import Image

from mm_leafdisease.tool.imaging.colour import matrix_profile

REPO = Path(__file__).parents[1]
DISPLAY_P3 = (0.5151, 0.2412, -0.0011), (0.292, 0.6922, 0.0419), (0.1571, 0.0666, 0.7841)
CLASSES, MODEL = f"--classes={COFFEE_CLASSES}", "--model=builtin:leaf"


def run(*arguments: object) -> tuple[float, float]:
    """The seconds and the peak MB of one command, or of a script in tools/."""
    script, *rest = map(str, arguments)
    is_tool = script.endswith(".py")
    program = [REPO / "tools" / script] if is_tool else ["-m", "mm_leafdisease", script]
    command = [sys.executable, *program, *rest]
    started, peak_kb = time.perf_counter(), 0
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    while process.poll() is None:
        status = Path(f"/proc/{process.pid}/status").read_text().split()
        peak_kb = int(status[status.index("VmHWM:") + 1]) if "VmHWM:" in status else peak_kb
        time.sleep(0.02)
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, command)
    return time.perf_counter() - started, peak_kb / 1024


def predict_copies(photo: np.ndarray, suffix: str, count: int) -> str:
    with TemporaryDirectory() as scratch:
        photos, out = Path(scratch, "photos"), Path(scratch, "out")
        photos.mkdir()
        if suffix == ".heic":
            picture = pillow_heif.from_pillow(Image.fromarray(photo[..., ::-1]))
            picture.info["icc_profile"] = matrix_profile(DISPLAY_P3, gamma=2.2)
            picture.save(photos / "0.heic", tile_size=512, enc_params={"preset": "ultrafast"})
        else:
            cv2.imwrite(str(photos / f"0{suffix}"), photo)
        for number in range(1, count):
            (photos / f"{number}{suffix}").hardlink_to(photos / f"0{suffix}")
        seconds, peak = run("predict", photos, MODEL, "--out", out)
        rows = len((out / "leaves.csv").read_text().splitlines()) - 1
    return f"{count:,} | {rows / count:g} | {1000 * seconds / count:,.0f} | {peak:,.0f}"


def time_photos(data: Path) -> None:
    def photo(pattern: str, size: tuple[int, int] | None = None) -> np.ndarray:
        pixels = cv2.imread(str(min(data.glob(pattern))))
        return cv2.resize(pixels, size) if size else pixels

    def leaf(width: int) -> np.ndarray:
        return photo("coffee/val/images/*", (width, width // 2))

    rusty, rng = leaf(4900), np.random.default_rng(0)
    for x, y in rng.uniform((1000, 800), (3900, 1600), (3000, 2)).astype(int).tolist():
        cv2.circle(rusty, (x, y), 7, (30, 110, 205), -1)
    blades = np.hstack([photo("rated/rice/*", (400, 4800))] * 8)
    print("| Input | Photos | Leaves a photo | ms a photo | Peak MB |")
    for name, pixels, suffix, count in [
        ("256 px JPEG", leaf(256), ".jpg", 500),
        ("2 MP PNG", leaf(2048), ".png", 100),
        ("12 MP JPEG", leaf(4900), ".jpg", 100),
        ("12 MP HEIC, Display P3", leaf(4900), ".heic", 20),
        ("140 MP TIFF", leaf(16730), ".tif", 1),
        ("12 MP canopy", photo("vine/*.jpg", (4000, 3000)), ".jpg", 10),
        ("15 MP scan of rice", blades, ".jpg", 10),
        ("12 MP, 3,000 pustules", rusty, ".jpg", 30),
    ]:
        print(f"| {name} | {predict_copies(pixels, suffix, count)} |", flush=True)


def link_labels(train: Path, folder: Path, count: int, scale: float = 1) -> None:
    """`count` labelled photos, going round 200 of the training set."""
    for kind in "images", "masks":
        (folder / kind).mkdir(parents=True)
    for number, photo in enumerate(sorted((train / "images").iterdir())[:200]):
        mask = train / f"masks/{photo.stem}_mask.png"
        for kind, source in ("images", photo), ("masks", mask):
            first = folder / kind / f"{number}{source.suffix}"
            pixels = cv2.resize(cv2.imread(str(source)), None, None, scale, scale, 0)
            cv2.imwrite(str(first), pixels)
            for copy in range(number + 200, count, 200):
                first.with_stem(str(copy)).hardlink_to(first)


def write_jagged_polygon(folder: Path) -> None:
    angles = np.linspace(0, 2 * np.pi, 20_000, endpoint=False)
    radii = np.random.default_rng(0).uniform(600, 1400, len(angles))
    points = np.c_[2000 + radii * np.cos(angles), 1500 + radii * np.sin(angles)].tolist()
    folder.mkdir()
    cv2.imwrite(str(folder / "a.jpg"), np.full((3000, 4000, 3), (40, 120, 60), np.uint8))
    shapes = [{"label": "leaf", "shape_type": "polygon", "points": points}]
    (folder / "a.json").write_text(json.dumps({"imagePath": "a.jpg", "shapes": shapes}))


def time_labels(data: Path, count: int = 2000) -> None:
    print("| Command | Seconds | Peak MB |")
    with TemporaryDirectory() as name:
        scratch = Path(name)
        labels, design = scratch / "labels", scratch / "design.csv"
        link_labels(data / "coffee/train", labels, count)
        write_jagged_polygon(scratch / "jagged")
        rows = (f"{n}.jpg,{n % 20},{7 * (n // 20 % 5)},{n % 4},{n % 20 // 4}" for n in range(count))
        design.write_text("\n".join(["photo,plot,date,treatment,block", *rows]))
        (scratch / "rated.csv").write_text(
            "photo,severity_pct\n0.jpg,1\n1.jpg,4\n2.jpg,9\n3.jpg,2\n"
        )
        for number, (command, *arguments) in enumerate(
            [
                ("predict", labels / "images", MODEL),
                ("summarize", scratch / "0", "--design", design, "--leaves=main"),
                ("adapt", labels / "images", MODEL, "--ratings", scratch / "rated.csv"),
                ("check", labels, CLASSES),
                ("check", scratch / "jagged"),
                ("prepare", labels, CLASSES),
                ("evaluate", labels, CLASSES, MODEL),
                ("fit", labels, CLASSES, "--recipe=plain", "--steps=lesions=60"),
            ]
        ):
            seconds, peak = run(command, *arguments, "--out", scratch / str(number))
            print(f"| `{command}` {arguments[0].name} | {seconds:.1f} | {peak:,.0f} |", flush=True)


def fit_memory(data: Path) -> None:
    """At 640×320, a leaf's crop is as large as from the whole photo, and is read sooner."""
    with TemporaryDirectory() as scratch:
        labels, options = Path(scratch, "labels"), ("--steps=lesions=60", "--no-holdout")
        link_labels(data / "coffee/train", labels, 20_000, 640 / 2048)
        seconds, peak = run("fit", labels, CLASSES, *options, "--out", Path(scratch, "model"))
        print(f"`fit` on 20,000 photos: {seconds:.0f} s, {peak:,.0f} MB")


def time_tools(data: Path) -> None:
    print("| Command | Seconds | Peak MB |")
    with TemporaryDirectory() as name:
        scratch, config = Path(name), REPO / "configs/spot_aspp.py"
        link_labels(data / "coffee/train", scratch / "labels", 200)
        run("prepare", scratch / "labels", CLASSES, "--out", scratch / "leaves")
        os.environ["LEAF_DATA"] = str(scratch / "leaves")
        trained, photos = (
            (scratch / config.name, scratch / "iter_50.pth"),
            scratch / "labels/images",
        )
        for command in [
            ("train.py", config, "--steps=50", "--work-dir", scratch),
            ("test.py", *trained, "--work-dir", scratch),
            ("export", "--lesions", *trained, "--photos", photos, "--out", scratch / "model"),
            ("demo", "--out", scratch / "demo"),
        ]:
            seconds, peak = run(*command)
            print(f"| `{command[0]}` | {seconds:.1f} | {peak:,.0f} |", flush=True)


if __name__ == "__main__":
    parts = {
        "photos": time_photos,
        "labels": time_labels,
        "memory": fit_memory,
        "tools": time_tools,
    }
    for part in sys.argv[2:] or parts:
        parts[part](Path(sys.argv[1]))
