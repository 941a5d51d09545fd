import json
import shutil

import numpy as np
import pytest
from mmengine.registry import DATASETS, TRANSFORMS
from PIL import Image

from mm_leafdisease import InputError
from mm_leafdisease.tool.scoring.conditions import CONDITIONS


def dataset(folder, view="crops", **options):
    config = {"type": "LeafSegDataset", "data_root": str(folder), "view": view, "split": "train"}
    return DATASETS.build({**config, **options})


@pytest.fixture
def copy(leaf_dataset, tmp_path):
    return shutil.copytree(leaf_dataset, tmp_path / "copy")


def first(folder, kind):
    return min((folder / "crops/train" / kind).iterdir())


def test_each_view_has_its_classes_and_leaves_carry_their_disease(leaf_dataset):
    index = json.loads((leaf_dataset / "dataset.json").read_text())
    names = json.loads((leaf_dataset / "crops/train/diseases.json").read_text())
    assert dataset(leaf_dataset, "outlines").metainfo["classes"] == ["background", "leaf"]
    assert dataset(leaf_dataset, "lesions").metainfo["classes"][2:] == index["lesion_classes"]
    named = dataset(leaf_dataset, named_only=True)
    found = [named.metainfo["diseases"][named[n]["disease_id"]] for n in range(len(named))]
    assert found == list(names.values())
    assert len(set(found)) > 1


def test_a_suffix_in_capitals_is_not_skipped(copy):
    count = len(dataset(copy))
    image = first(copy, "images")
    image.rename(image.with_suffix(".JPEG"))
    assert len(dataset(copy)) == count


def turn(image, mask):
    exif = Image.Exif()
    exif[0x0112] = 3
    Image.open(image).copy().save(image, exif=exif)


def rewritten(change):
    return lambda image, mask: change(Image.open(mask).copy()).save(mask)


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda image, mask: mask.unlink(), "has no mask"),
        (lambda image, mask: image.unlink(), "has no image"),
        (lambda image, mask: shutil.copy(image, image.with_suffix(".jpeg")), "the same name"),
        (lambda image, mask: image.write_bytes(image.read_bytes()[:-500]), "again"),
        (turn, "EXIF"),
        (rewritten(lambda mask: mask.convert("RGB")), "mode RGB"),
        (rewritten(lambda mask: mask.convert("I;16")), "mode I;16"),
        (rewritten(lambda mask: mask.resize((5, 5))), r"is \(5, 5\) pixels"),
        (rewritten(lambda mask: mask.point(lambda value: 9)), "value 9 is not a class id"),
    ],
)
def test_a_faulty_pair_is_named_before_training(copy, damage, message):
    image = first(copy, "images")
    damage(image, first(copy, "masks"))
    with pytest.raises(InputError, match=f"{image.stem}.*{message}"):
        dataset(copy)


def test_masks_of_0_and_255_are_refused_rather_than_scored_as_perfect(copy):
    for mask in (copy / "crops/train/masks").iterdir():
        Image.open(mask).point(lambda value: 255 * bool(value)).save(mask)
    with pytest.raises(InputError, match="no pixel is of the class 'leaf'"):
        dataset(copy)


def test_a_config_for_other_classes_is_refused(leaf_dataset):
    with pytest.raises(InputError, match="the config was made for"):
        dataset(leaf_dataset, metainfo={"classes": ["background", "leaf", "scab"]})


def test_boxes_of_another_category_are_not_dropped_silently(copy):
    file = copy / "boxes/train.json"
    file.write_text(file.read_text().replace('"leaf"', '"Leaf"'))
    with pytest.raises(InputError, match="no box of the category 'leaf'"):
        DATASETS.build({"type": "LeafBoxDataset", "data_root": str(copy), "split": "train"})


def photo(mask):
    image = np.dstack([mask * 10] * 3)
    return {"img": image, "gt_seg_map": mask, "seg_fields": ["gt_seg_map"], "img_path": "a.jpg"}


def test_a_resized_mask_samples_the_same_places_as_its_image():
    resize = TRANSFORMS.build({"type": "LeafResize", "scale": (3, 3)})
    resized = resize(photo(np.tile(np.arange(9, dtype=np.uint8), (9, 1))))
    assert resized["gt_seg_map"][0].tolist() == [1, 4, 7]
    assert resized["img"][0, :, 0].tolist() == [10, 40, 70]


@pytest.mark.parametrize("condition", CONDITIONS)
def test_conditions_are_seeded_and_move_the_mask_with_the_image(condition):
    mask = np.zeros((40, 60), np.uint8)
    mask[10:30, 15:35] = 2
    transform = TRANSFORMS.build({"type": "LeafTestCondition", "condition": condition})
    once, again = transform(photo(mask)), transform(photo(mask))
    assert np.array_equal(once["img"], again["img"])
    assert once["ori_shape"] == once["img"].shape[:2] == once["gt_seg_map"].shape
    lesion = 10 if condition == "half_brightness" else 20
    assert np.array_equal((once["img"] == lesion).all(axis=2), once["gt_seg_map"] == 2)


def test_shift_repeats_the_border_into_the_gap_and_labels_it_background():
    ramp = np.arange(1, 41, dtype=np.uint8)
    image = np.dstack(np.broadcast_arrays(ramp[:, None], ramp[None], ramp[None]))
    moved, mask = CONDITIONS["shift"](image, np.ones((40, 40), np.uint8), np.random.default_rng(0))
    down, right = 21 - moved[20, 20, :2].astype(int)
    assert moved[:, 20, 0].tolist() == (ramp.astype(int) - down).clip(1, 40).tolist()
    assert moved[20, :, 1].tolist() == (ramp.astype(int) - right).clip(1, 40).tolist()
    assert mask.sum() == (40 - abs(down)) * (40 - abs(right)) < 1600
