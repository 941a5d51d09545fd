"""One view of a dataset folder, as an MMSeg dataset."""

import json
from pathlib import Path
from typing import Any

from mmengine.registry import DATASETS

from mm_leafdisease.datasets.paired_seg_dataset import PairedSegDataset
from mm_leafdisease.errors import InputError
from mm_leafdisease.tool.dataset_folder.index import (
    VIEW_FOLDERS,
    DatasetIndex,
    read_index,
    view_named,
)
from mm_leafdisease.tool.own_output import is_dataset
from mm_leafdisease.tool.structures import FIRST_LESION, HEALTHY

NO_DISEASE_ID = -1


def dataset_names(folder: str) -> tuple[list[str], list[str]]:
    """The classes and diseases of a dataset folder; with none, those that let a config build."""
    if not is_dataset(Path(folder)):
        return ["background", "leaf", "lesion"], [HEALTHY, "diseased"]
    index = read_index(Path(folder))
    return ["background", "leaf", *index.lesion_classes], list(index.diseases)


@DATASETS.register_module()
class LeafSegDataset(PairedSegDataset):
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
        super().__init__(
            data_root=str(self.root / VIEW_FOLDERS[self.view] / split),
            data_prefix={"img_path": "images", "seg_map_path": "masks"},
            metainfo=metainfo,
            **{"test_mode": split != "train", **dataset},
        )

    def load_data_list(self) -> list[dict]:
        index = read_index(self.root)
        classes, found = list(self._metainfo["classes"]), self._folder_classes()
        if classes != found:
            raise InputError(
                f"{self.root}: has the classes {found}, but the config was made for {classes}. "
                "Set LEAF_DATA to it and use a shipped config."
            )
        diseases = self._diseases(index)
        pairs = [pair for pair in self.pairs() if not self.named_only or pair[0].stem in diseases]
        if not pairs or len(classes) < 2:
            needed = "two or more disease names" if self.named_only else "outlines and lesions"
            raise InputError(
                f"{self.data_root}: holds nothing to train or score on. "
                f"Run `leafdisease prepare` on labels that have {needed}."
            )
        if not self.named_only:
            self.check(pairs)
        ids = {disease: number for number, disease in enumerate(index.diseases)}
        return [
            {
                **self.sample((image, mask)),
                "disease": diseases.get(image.stem),
                "disease_id": ids.get(diseases.get(image.stem, ""), NO_DISEASE_ID),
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
