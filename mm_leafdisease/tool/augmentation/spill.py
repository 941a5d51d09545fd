"""Images that stay in memory while there is room, and go to temporary files after that."""

import shutil
import weakref
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from tempfile import mkdtemp
from typing import Any, TypeVar

import cv2
import numpy as np

from mm_leafdisease.tool.structures import Pixels

Owner = TypeVar("Owner")
MEMORY_BYTES = 550_000_000
JPEG = (
    *(cv2.IMWRITE_JPEG_QUALITY, 97),
    *(cv2.IMWRITE_JPEG_SAMPLING_FACTOR, cv2.IMWRITE_JPEG_SAMPLING_FACTOR_444),
)


class Spill:
    """Its files are deleted with the last object that has an image among them."""

    def __init__(self, parent: Path | None) -> None:
        self.parent, self.room = parent, MEMORY_BYTES

    @cached_property
    def folder(self) -> Path:
        folder = mkdtemp(prefix="crops-", dir=self.parent)
        weakref.finalize(self, shutil.rmtree, folder, ignore_errors=True)
        return Path(folder)

    def hold(self, owner: object) -> None:
        """Count the `spillable` images of `owner`, and move out those that do not fit."""
        for name, image in vars(owner).items():
            if isinstance(vars(type(owner)).get(name), _ImageField) and image is not None:
                self.room -= image.nbytes
                if self.room < 0:
                    suffix, options = (".jpg", JPEG) if image.ndim == 3 else (".png", ())
                    vars(owner)[name] = stored = _Stored(self, f"{-self.room}{suffix}")
                    stored.path.write_bytes(cv2.imencode(suffix, image, options)[1])


@dataclass(frozen=True)
class _Stored:
    spill: Spill
    name: str

    @property
    def path(self) -> Path:
        return self.spill.folder / self.name


@dataclass(frozen=True)
class _ImageField:
    name: str

    def __set__(self, owner: object, image: Pixels | None) -> None:
        vars(owner)[self.name] = image

    def __get__(self, owner: object, _: type | None = None) -> Any:
        held = self if owner is None else vars(owner)[self.name]
        if isinstance(held, _Stored):
            return cv2.imdecode(np.fromfile(held.path, np.uint8), cv2.IMREAD_UNCHANGED)
        return held


def spillable(*names: str) -> Callable[[type[Owner]], type[Owner]]:
    """Marks a class's image attributes. Once in a file, an image is read again at each use."""

    def marked(owner: type[Owner]) -> type[Owner]:
        for name in names:
            setattr(owner, name, _ImageField(name))
        return owner

    return marked
