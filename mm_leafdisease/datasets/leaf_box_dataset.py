"""The leaf boxes of a dataset folder, as an MMDet dataset."""

from pathlib import Path
from typing import Any, ClassVar

from mmdet.datasets import CocoDataset
from mmengine.registry import DATASETS

from mm_leafdisease.errors import InputError
from mm_leafdisease.tool.dataset_folder.index import read_index


@DATASETS.register_module()
class LeafBoxDataset(CocoDataset):
    """`data_root/boxes/<split>.json`."""

    METAINFO: ClassVar[dict] = {"classes": ("leaf",), "palette": [(60, 160, 60)]}

    def __init__(self, *, data_root: str, split: str, **dataset: Any) -> None:
        super().__init__(
            data_root=data_root, ann_file=f"boxes/{split}.json", data_prefix={"img": ""}, **dataset
        )

    def load_data_list(self) -> list[dict]:
        read_index(Path(self.data_root))
        photos = super().load_data_list()
        # MMDet silently drops the boxes of any category but exactly "leaf".
        if not any(photo["instances"] for photo in photos):
            raise InputError(
                f"{self.ann_file}: has no box of the category 'leaf'. "
                "Run `leafdisease prepare` on labels that have leaf boxes or outlines."
            )
        return photos
