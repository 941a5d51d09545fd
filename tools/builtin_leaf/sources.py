"""The training photos of `builtin:leaf`, with the labels that their authors gave them."""

import csv
import json
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

LONGEST_PX = 768


@dataclass(frozen=True)
class Source:
    name: str  # of the data set
    path: Path
    disease: str | None = None

    @property
    def key(self) -> str:
        return f"{self.name}_{self.path.stem}"

    def pixels(self) -> np.ndarray:
        return _shrunk(cv2.imread(str(self.path)), cv2.INTER_AREA)

    def lesions(self) -> np.ndarray | None:
        if self.name == "coffee":
            return self._mask("masks")[..., 2] > 127
        return self._mask("masks")[..., 0] > 0 if self.name == "wild" else None

    def leaves(self) -> list[np.ndarray]:
        """The outlines that came with the photo, which are rarely of all its leaves."""
        if self.name == "coffee":
            return [self._mask("masks").max(2) > 127]
        if self.name == "wild" and self._mask_path("main_leaf").is_file():
            return [self._mask("main_leaf")[..., 0] > 0]
        if self.name != "strawberry":
            return []
        labels = json.loads(self.path.with_suffix(".json").read_bytes())
        size = labels["imageHeight"], labels["imageWidth"]
        return [
            cv2.fillPoly(np.zeros(size, np.uint8), [np.int32(shape["points"])], 1) > 0
            for shape in labels["shapes"]
        ]

    def _mask_path(self, folder: str) -> Path:
        suffix = "_mask" if self.name == "coffee" else ""
        return self.path.parents[1] / folder / f"{self.path.stem}{suffix}.png"

    def _mask(self, folder: str) -> np.ndarray:
        return _shrunk(cv2.imread(str(self._mask_path(folder))), cv2.INTER_NEAREST_EXACT)


def field_sources(data: Path) -> list[Source]:
    """The four sets of field photos."""
    sources = [Source("wild", path) for path in sorted((data / "wild/train/images").iterdir())]
    for name in "beans", "blackgram":
        with (data / name / "train/diseases.csv").open() as table:
            rows = list(csv.DictReader(table))
        sources += [Source(name, data / name / "train" / r["photo"], r["disease"]) for r in rows]
    berries = sorted((data / "strawberry/train").glob("*.jpg"))
    return sources + [Source("strawberry", path) for path in berries]


def coffee_sources(data: Path) -> list[Source]:
    return [Source("coffee", path) for path in sorted((data / "coffee/train/images").iterdir())]


def _shrunk(pixels: np.ndarray, interpolation: int) -> np.ndarray:
    scale = min(LONGEST_PX / max(pixels.shape[:2]), 1)
    return cv2.resize(pixels, None, fx=scale, fy=scale, interpolation=interpolation)
