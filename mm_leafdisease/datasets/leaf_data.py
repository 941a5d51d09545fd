"""What the shipped configs are told of the data that they train on."""

import os
from collections.abc import Iterable
from contextvars import ContextVar, copy_context
from pathlib import Path
from typing import NamedTuple

from mmengine.config import Config

from mm_leafdisease.datasets.leaf_seg_dataset import dataset_names
from mm_leafdisease.tool.dataset_folder.index import read_dataset
from mm_leafdisease.tool.labels.truth import LabelledPhoto
from mm_leafdisease.tool.own_output import is_dataset


class LeafData(NamedTuple):
    data_root: str
    classes: list[str]
    diseases: list[str]
    lesions_outlined: str  # all, some or none; only with "all" is the leaf's edge trained


_argument: ContextVar[LeafData] = ContextVar("leaf_data")


def load_config(path: Path, data: LeafData) -> Config:
    """`Config.fromfile`, which takes no arguments for the file, with `data` as its argument."""
    context = copy_context()
    context.run(_argument.set, data)
    return context.run(Config.fromfile, str(path))


def leaf_data() -> LeafData:
    """The argument of `load_config`, or else the folder that LEAF_DATA names."""
    if given := _argument.get(None):
        return given
    root = Path(os.environ.get("LEAF_DATA") or "data/leaves").expanduser().absolute()
    photos = read_dataset(root)["train"].photos if is_dataset(root) else ()
    return LeafData(str(root), *dataset_names(str(root)), outlined_share(photos))


def outlined_share(photos: Iterable[LabelledPhoto]) -> str:
    """How many of the photos with lesion labels have outlines."""
    outlined = [photo.has_outlines for photo in photos if photo.has_lesions]
    return "all" if all(outlined) else "some" if any(outlined) else "none"
