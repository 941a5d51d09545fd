"""The dataset folder's index, which lets a prepared folder be read as labels again."""

from functools import partial
from pathlib import Path
from typing import Annotated, Literal

import numpy as np
from pydantic import BaseModel, StringConstraints

from mm_leafdisease.errors import InputError
from mm_leafdisease.tool.imaging.photo import opened_image
from mm_leafdisease.tool.labels.truth import LabelledPhoto, LabelSet, TrueLeaf, TrueMasks
from mm_leafdisease.tool.model_folder import View
from mm_leafdisease.tool.own_output import DATASET_INDEX, is_dataset
from mm_leafdisease.tool.structures import BACKGROUND, IGNORE
from mm_leafdisease.utils.versioned_json import parse_stored

FORMAT = 1
SPLITS = ("train", "val")
VIEW_FOLDERS: dict[View, str] = {"photo": "outlines", "cutout": "lesions", "box": "crops"}


def view_named(name: str) -> View:
    """A view by its name, or by that of its folder."""
    for view, folder in VIEW_FOLDERS.items():
        if name in (view, folder):
            return view
    raise InputError(f"There is no view {name!r}. Choose one of {', '.join(VIEW_FOLDERS)}.")


class StoredPhoto(BaseModel):
    file: Annotated[str, StringConstraints(pattern=r"^\w+\.\w+$")]  # in photos/
    split: Literal["train", "val"]
    name: str
    source: str
    group: str
    size: tuple[int, int]
    leaves: tuple[TrueLeaf, ...]
    has_boxes: bool
    has_outlines: bool
    has_lesions: bool
    disease: str | None
    unedited: bool = False

    @property
    def stem(self) -> str:
        return Path(self.file).stem

    @property
    def has_classes_file(self) -> bool:
        return self.has_outlines or self.has_lesions

    @property
    def has_instances_file(self) -> bool:
        return self.has_outlines and len(self.leaves) > 1


class DatasetIndex(BaseModel):
    format: int = FORMAT
    lesion_classes: tuple[str, ...]
    diseases: tuple[str, ...]
    photos: tuple[StoredPhoto, ...]
    files: tuple[str, ...] = ()  # all that was written, so that only those are ever replaced


def read_index(folder: Path) -> DatasetIndex:
    if not is_dataset(folder):
        raise InputError(
            f"{folder} is not a dataset folder. Make one with "
            f"`leafdisease prepare LABELS --out {folder}`, or point LEAF_DATA at one."
        )
    return parse_stored(
        DatasetIndex, (folder / DATASET_INDEX).read_bytes(), folder / DATASET_INDEX, FORMAT
    )


def read_dataset(folder: Path) -> dict[str, LabelSet]:
    """The labels of each split."""
    index = read_index(folder)
    return {
        split: LabelSet(
            photos=tuple(_labelled(folder, p) for p in index.photos if p.split == split),
            lesion_classes=index.lesion_classes,
        )
        for split in SPLITS
    }


def _labelled(folder: Path, photo: StoredPhoto) -> LabelledPhoto:
    return LabelledPhoto(
        path=folder / "photos" / photo.file,
        masks=partial(_masks, folder, photo),
        **{key: value for key, value in photo if key != "file"},
    )


def _masks(folder: Path, photo: StoredPhoto) -> TrueMasks:
    def read(kind: str) -> np.ndarray:
        with opened_image(folder / kind / f"{photo.stem}.png") as image:
            return np.array(image)

    classes = read("classes") if photo.has_classes_file else np.zeros(photo.size[::-1], np.uint8)
    if photo.has_instances_file:
        instances = read("instances")
    else:
        instances = (classes != BACKGROUND) & (classes != IGNORE) & photo.has_outlines
    return TrueMasks(classes=classes, instances=instances.astype(np.uint16))
