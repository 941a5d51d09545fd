"""One view of a dataset folder, as an MMSeg dataset."""

import json
from pathlib import Path
from typing import Any

import numpy as np
from mmengine.registry import DATASETS
from mmseg.datasets import BaseSegDataset

from mm_leafdisease.datasets.mask_pairs import class_pixels, pair_by_stem
from mm_leafdisease.errors import InputError
from mm_leafdisease.tool.dataset_folder.index import (
    VIEW_FOLDERS,
    DatasetIndex,
    read_index,
    view_named,
)
from mm_leafdisease.tool.imaging.overlay import lesion_colour
from mm_leafdisease.tool.own_output import is_dataset
from mm_leafdisease.tool.structures import FIRST_LESION, HEALTHY
from mm_leafdisease.utils.threads import map_in_threads

NO_DISEASE_ID = -1


def dataset_names(folder: str) -> tuple[list[str], list[str]]:
    """The classes and diseases of a dataset folder; with none, those that let a config build."""
    if not is_dataset(Path(folder)):
        return ["background", "leaf", "lesion"], [HEALTHY, "diseased"]
    index = read_index(Path(folder))
    return ["background", "leaf", *index.lesion_classes], list(index.diseases)


def outlined_share(folder: str) -> str:
    """How many of the training photos with lesion labels have outlines: all, some or none."""
    photos = read_index(Path(folder)).photos if is_dataset(Path(folder)) else ()
    outlined = [p.has_outlines for p in photos if p.has_lesions and p.split == "train"]
    return "all" if all(outlined) else "some" if any(outlined) else "none"


@DATASETS.register_module()
class LeafSegDataset(BaseSegDataset):
    """The images and masks of one view and split, each checked before training starts.

    Samples also carry `disease` and `disease_id` (None and −1 when unnamed). `named_only` keeps
    just the named ones, for a classifier; its classes are then the diseases.
    """

    def __init__(
        self,
        *,
        data_root: str,
        view: str,
        split: str,
        named_only: bool = False,
        metainfo: dict | None = None,
        **dataset: Any,
    ) -> None:
        self.root, self.split, self.named_only = Path(data_root), split, named_only
        self.view = view_named(view)
        metainfo = {"classes": self._folder_classes(), **(metainfo or {})}
        if named_only:
            metainfo["diseases"] = list(metainfo["classes"])
        count = len(metainfo["classes"])
        palette = [] if named_only else [[0, 0, 0], [60, 160, 60]]
        palette += [list(lesion_colour(index)) for index in range(count - len(palette))]
        super().__init__(metainfo={"palette": palette, **metainfo}, **dataset)

    def load_data_list(self) -> list[dict]:
        index = read_index(self.root)
        classes, found = list(self._metainfo["classes"]), self._folder_classes()
        if classes != found:
            raise InputError(
                f"{self.root}: has the classes {found}, but the config was made for {classes}. "
                "Set LEAF_DATA to it and use a shipped config."
            )
        folder = self.root / VIEW_FOLDERS[self.view] / self.split
        diseases = self._diseases(index)
        pairs = pair_by_stem(folder / "images", folder / "masks")
        pairs = [pair for pair in pairs if not self.named_only or pair[0].stem in diseases]
        if not pairs or len(classes) < 2:
            needed = "two or more disease names" if self.named_only else "outlines and lesions"
            raise InputError(
                f"{folder}: holds nothing to train or score on. "
                f"Run `leafdisease prepare` on labels that have {needed}."
            )
        if not self.named_only:
            self._check_masks(folder, pairs)
        ids = {disease: number for number, disease in enumerate(index.diseases)}
        return [
            {
                "img_path": str(image),
                "seg_map_path": str(mask),
                "disease": diseases.get(image.stem),
                "disease_id": ids.get(diseases.get(image.stem, ""), NO_DISEASE_ID),
                "reduce_zero_label": False,
                "seg_fields": [],
            }
            for image, mask in pairs
        ]

    def _folder_classes(self) -> list[str]:
        classes, diseases = dataset_names(str(self.root))
        if self.named_only:
            return diseases
        return classes[:FIRST_LESION] if self.view == "photo" else classes

    def _diseases(self, index: DatasetIndex) -> dict[str, str]:
        """By image stem. A whole photo has a name if it was given one, or its leaves agree."""
        if self.view != "photo":
            table = self.root / VIEW_FOLDERS["box"] / self.split / "diseases.json"
            return json.loads(table.read_bytes())
        names = {}
        for photo in index.photos:
            agreed = {leaf.disease for leaf in photo.leaves}
            if name := photo.disease or (agreed.pop() if len(agreed) == 1 else None):
                names[photo.stem] = name
        return names

    def _check_masks(self, folder: Path, pairs: list[tuple[Path, Path]]) -> None:
        classes = self._metainfo["classes"]
        counts = np.sum(
            list(map_in_threads(lambda pair: class_pixels(*pair, len(classes)), pairs)), axis=0
        )
        absent = [name for name, count in zip(classes[1:], counts[1:], strict=True) if not count]
        if absent and self.split == "train":
            raise InputError(
                f"{folder / 'masks'}: no pixel is of the class {absent[0]!r}, so it cannot be "
                "learnt (255 means ignored). Label some, or prepare the dataset without it."
            )
