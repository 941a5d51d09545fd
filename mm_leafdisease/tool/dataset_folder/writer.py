"""Writing a dataset folder: the labelled photos, and a view of them for each stage."""

import json
import math
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from mm_leafdisease.tool.dataset_folder.crops import PhotoViews
from mm_leafdisease.tool.dataset_folder.index import SPLITS, VIEW_FOLDERS, DatasetIndex, StoredPhoto
from mm_leafdisease.tool.imaging.crops import Sizing, blank
from mm_leafdisease.tool.labels.truth import LabelledPhoto, LabelSet
from mm_leafdisease.tool.model_folder import View
from mm_leafdisease.tool.own_output import DATASET_INDEX
from mm_leafdisease.tool.structures import IGNORE, LEAF, Pixels
from mm_leafdisease.utils.files import write_whole
from mm_leafdisease.utils.progress import track
from mm_leafdisease.utils.threads import map_in_threads

PHOTO_SIDE, LEAF_SIDE = 640, 512


def write_dataset(splits: Mapping[str, LabelSet], folder: Path) -> list[str]:
    """Fill an empty folder, and return the files written."""
    photos = [(split, photo) for split, labels in splits.items() for photo in labels.photos]
    writer = _Writer(folder)
    threads = min(labels.threads for labels in splits.values())
    work = map_in_threads(
        lambda item: writer.add(item[0], *item[1]), enumerate(photos, 1), threads=threads
    )
    stored = tuple(track(work, "Preparing", len(photos)))
    writer.finish_views()
    index = DatasetIndex(
        lesion_classes=max((labels.lesion_classes for labels in splits.values()), key=len),
        diseases=splits["train"].diseases,
        photos=stored,
        files=tuple(sorted(writer.files)),
    )
    write_whole(folder / DATASET_INDEX, index.model_dump_json())
    return [*index.files, DATASET_INDEX]


class _Writer:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.files: list[str] = []
        self.boxes: dict[str, dict[int, tuple[dict[str, Any], list[list[float]]]]] = {
            split: {} for split in SPLITS
        }
        self.diseases: dict[str, dict[str, str]] = {split: {} for split in SPLITS}

    def add(self, number: int, split: str, labelled: LabelledPhoto) -> StoredPhoto:
        known = {key: value for key, value in vars(labelled).items() if key != "source"}
        stored = StoredPhoto.model_validate(
            {
                **known,
                "file": f"{number:06}{labelled.path.suffix.lower()}",
                "split": split,
                "source": Path(labelled.source).name,
            }
        )
        views = PhotoViews(labelled)
        self._write(f"photos/{stored.file}", labelled.path.read_bytes())
        if stored.has_classes_file:
            self._write_image(f"classes/{stored.stem}.png", views.masks.classes)
        if stored.has_instances_file:
            self._write_image(f"instances/{stored.stem}.png", views.masks.instances)
        self._add_leaf_views(stored, views)
        self._add_photo_views(number, stored, views)
        return stored

    def finish_views(self) -> None:
        for split in SPLITS:
            photos = [self.boxes[split][number] for number in sorted(self.boxes[split])]
            boxes = [(image["id"], box) for image, own in photos for box in own]
            coco = {
                "info": {},
                "categories": [{"id": 1, "name": "leaf"}],
                "images": [image for image, _ in photos],
                "annotations": [
                    {"id": n, "image_id": image_id, "category_id": 1, "iscrowd": 0}
                    | {"bbox": box, "area": box[2] * box[3]}
                    for n, (image_id, box) in enumerate(boxes, 1)
                ],
            }
            self._write(f"boxes/{split}.json", json.dumps(coco))
            diseases = json.dumps(self.diseases[split], sort_keys=True)
            self._write(f"{VIEW_FOLDERS['box']}/{split}/diseases.json", diseases)

    def _add_photo_views(self, number: int, stored: StoredPhoto, views: PhotoViews) -> None:
        if not stored.has_boxes:
            return
        scale = min(PHOTO_SIDE / math.sqrt(math.prod(stored.size)), 1)
        width, height = (max(round(edge * scale), 1) for edge in stored.size)
        frame = views.frame.resized((width, height))
        pixels = frame.cut(views.photo, fill=None)
        if stored.has_outlines:
            classes = views.classes(frame)
            outline = np.where(classes == IGNORE, classes, np.minimum(classes, LEAF))
            name = self._write_pair("photo", stored.split, stored.stem, pixels, outline)
        else:
            name = self._write_image(f"boxes/{stored.split}/{stored.stem}.jpg", pixels)
        boxes = [
            [x0 * scale, y0 * scale, (x1 - x0) * scale, (y1 - y0) * scale]
            for x0, y0, x1, y1 in (leaf.box_xyxy for leaf in stored.leaves)
        ]
        image = {"id": number, "file_name": name, "width": width, "height": height}
        self.boxes[stored.split][number] = image, boxes

    def _add_leaf_views(self, stored: StoredPhoto, views: PhotoViews) -> None:
        for subject in views.subjects:
            if not (stored.has_lesions or subject.disease):
                continue
            stem = f"{stored.stem}_{subject.number}"
            x0, y0, x1, y1 = subject.box_xyxy
            sizing = Sizing(min(LEAF_SIDE, round(math.sqrt((x1 - x0) * (y1 - y0)))))
            frame = views.around(subject, sizing)
            classes = views.own_classes(subject, frame)
            if not stored.has_lesions:
                classes[:] = IGNORE
            self._write_pair("box", stored.split, stem, frame.cut(views.photo), classes)
            if subject.disease:
                self.diseases[stored.split][stem] = subject.disease
            if stored.has_lesions:
                frame = views.along(subject, sizing)
                classes = views.own_classes(subject, frame)
                pixels = blank(frame.cut(views.photo), classes)
                self._write_pair("cutout", stored.split, stem, pixels, classes)

    def _write_pair(self, view: View, split: str, stem: str, pixels: Pixels, mask: Pixels) -> str:
        self._write_image(f"{VIEW_FOLDERS[view]}/{split}/masks/{stem}.png", mask)
        return self._write_image(f"{VIEW_FOLDERS[view]}/{split}/images/{stem}.jpg", pixels)

    def _write_image(self, name: str, values: np.ndarray) -> str:
        self._write(name, cv2.imencode(Path(name).suffix, values)[1].tobytes())
        return name

    def _write(self, name: str, content: bytes | str) -> None:
        write_whole(self.folder / name, content)
        self.files.append(name)
