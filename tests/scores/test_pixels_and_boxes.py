import numpy as np
import pytest
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval
from pytest import approx

from mm_leafdisease.tool.imaging.regions import box_ious
from mm_leafdisease.tool.scoring.conditions import CONDITIONS
from mm_leafdisease.tool.scoring.matching import average_precisions, rank
from mm_leafdisease.tool.scoring.pixels import confusion_matrix, merged_iou, pixel_scores


def test_pixel_scores_by_hand():
    confusion = np.array([[50, 2, 0], [3, 30, 2], [0, 4, 9]])
    scores = pixel_scores(confusion, ["background", "leaf", "lesion"])
    means = [scores[key] for key in ("pa", "mpa", "miou", "fwiou")]
    assert means == approx([89, 83.69963, 74.69327, 80.68248])
    assert scores["iou"]["lesion"] == merged_iou(confusion, 2) == 60
    assert merged_iou(confusion, 1) == 90


def test_absent_class_is_unknown_and_outside_the_means():
    scores = pixel_scores(np.array([[3, 1, 0], [0, 4, 0], [0, 0, 0]]), "abc")
    assert scores["iou"] == {"a": 75, "b": 80, "c": None}
    assert scores["miou"] == 77.5


def test_confusion_leaves_out_ignored_pixels_and_refuses_stray_ids():
    truth, found = np.array([[0, 1, 1, 255]]), np.array([[0, 0, 1, 1]])
    assert confusion_matrix(truth, found, 2).tolist() == [[1, 0], [1, 1]]
    with pytest.raises(ValueError, match="not a class id"):
        confusion_matrix(truth, found + 1, 2)


def test_counts_stay_exact_past_float32():
    ids = np.zeros(2**24 + 3, np.uint8)
    assert confusion_matrix(ids, ids, 1).tolist() == [[2**24 + 3]]


@pytest.mark.parametrize("seed", range(3))
def test_average_precision_equals_pycocotools(seed):
    rng = np.random.default_rng(seed)
    labelled, detected, rankings = [], [], []
    for image in range(12):
        true = rng.uniform(20, 90, (rng.integers(0, 6), 4))
        near = true[rng.integers(0, len(true), 7)] if len(true) else true
        found = np.vstack([near + rng.normal(0, 4, near.shape), rng.uniform(20, 90, (2, 4))])
        scores = rng.random(len(found))
        shared = {"image_id": image, "category_id": 1, "iscrowd": 0, "area": 1}
        labelled += [shared | {"bbox": list(box)} for box in true]
        detected += [
            shared | {"bbox": list(b), "score": s} for b, s in zip(found, scores, strict=True)
        ]
        corners = [np.hstack([b[:, :2], b[:, :2] + b[:, 2:]]) for b in (found, true)]
        rankings.append(rank(box_ious(*corners), scores))
    coco = COCO()
    coco.dataset = {
        "info": {},
        "images": [{"id": image} for image in range(12)],
        "categories": [{"id": 1}],
        "annotations": [box | {"id": n} for n, box in enumerate(labelled, 1)],
    }
    coco.createIndex()
    reference = COCOeval(coco, coco.loadRes(detected), "bbox")
    reference.evaluate()
    reference.accumulate()
    reference.summarize()
    assert average_precisions(rankings) == approx(100 * reference.stats[[1, 0]])


@pytest.mark.parametrize("name", CONDITIONS)
def test_conditions_are_seeded_and_move_the_mask_with_the_image(name):
    image = np.full((61, 90, 3), 10, np.uint8)
    mask = np.zeros((61, 90), np.uint8)
    image[15:45, 20:70], mask[15:45, 20:70] = (150, 200, 250), 1
    before = image.copy(), mask.copy()
    changed, moved = CONDITIONS[name](image, mask, np.random.default_rng(1))
    again, _ = CONDITIONS[name](image, mask, np.random.default_rng(1))
    colour = {"half_brightness": (75, 100, 125), "greyscale": (209,) * 3}.get(name, (150, 200, 250))
    assert np.array_equal((changed == colour).all(axis=2), moved == 1)
    assert np.array_equal(changed, again)
    assert not np.array_equal(changed, image)
    assert np.array_equal(image, before[0]) and np.array_equal(mask, before[1])
