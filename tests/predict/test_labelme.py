import json

import cv2
import numpy as np
import pytest
from predict.colour_cascade import ColourCascade, Fixed, draw_photo

from mm_leafdisease import predict
from mm_leafdisease.tool.labels.read import read_labels
from mm_leafdisease.tool.structures import CellMask, LeafResult


def leaf_of(cells, box, cell_px, size):
    classes = CellMask(cells=cells.astype(np.uint8), box_xyxy=box, cell_px=cell_px)
    areas = {"rust": classes.area_px(2), "spot": classes.area_px(3)}
    return LeafResult(
        box_xyxy=box,
        photo_size=size,
        classes=classes,
        leaf_area_px=classes.area_px(1) + sum(areas.values()),
        lesion_areas_px=areas,
        disease="rust",
    )


def read_back(tmp_path, leaves):
    """The one labelled photo that comes of saving `leaves`, and its shapes."""
    cv2.imwrite(str(tmp_path / "1.jpg"), np.zeros((*leaves[0].photo_size[::-1], 3), np.uint8))
    predict(tmp_path / "1.jpg", model=Fixed(*leaves), out=tmp_path / "out", save="labelme")
    folder = tmp_path / "out/labelme"
    (photo,) = read_labels([folder], lesion_classes=Fixed.lesion_classes).photos
    return photo, json.loads((folder / "1.jpg.json").read_text())["shapes"]


@pytest.mark.parametrize("seed", range(12))
def test_ragged_neighbours_keep_their_severity(tmp_path, seed):
    rng = np.random.default_rng(seed)
    cell, side = 1 + seed % 4, int(rng.integers(30, 160))

    def field(blur):
        smooth = cv2.GaussianBlur(rng.normal(size=(side, side)), (0, 0), blur)
        return smooth / smooth.std()

    grain, level = rng.uniform(0.8, 4), rng.uniform(0, 2)
    ids = np.select([field(4) > 1.5, field(grain) > level, field(grain) > 2], [0, 2, 3], 1)
    left = np.arange(side) < side / 2 + 4 * field(5)
    size = (side * cell - seed % cell, side * cell)
    leaves = [leaf_of(ids * part, (0, 0, *size), cell, size) for part in (left, ~left)]
    photo, _ = read_back(tmp_path, leaves)
    masks = photo.masks()
    severities = [100 * (masks.classes[masks.instances == n] >= 2).mean() for n in (1, 2)]
    wanted = [leaf.severity_pct for leaf in leaves]
    assert sorted(severities) == pytest.approx(sorted(wanted), abs=0.2)


def test_holes_are_kept_with_few_points(tmp_path):
    cells = np.zeros((200, 400), np.uint8)
    cv2.ellipse(cells, (200, 100), (190, 90), 0, 0, 360, 1, -1)
    for centre, radius, class_id in [(100, 20, 0), (250, 50, 2), (250, 30, 1), (250, 10, 3)]:
        cv2.circle(cells, (centre, 100), radius, class_id, -1)
    photo, shapes = read_back(tmp_path, [leaf_of(cells, (0, 0, 1600, 800), 4, (1600, 800))])
    assert photo.masks().classes[400, [200, 400, 840, 920, 1000]].tolist() == [1, 0, 2, 1, 3]
    assert [leaf.disease for leaf in photo.leaves] == ["rust"]
    assert [shape["label"] for shape in shapes] == ["leaf", "rust", "spot"]
    assert max(len(shape["points"]) for shape in shapes) < 70
    assert {shape["description"] for shape in shapes} == {"model-labelled"}


def test_a_box_is_saved_as_a_box(tmp_path):
    box = LeafResult(box_xyxy=(5, 6, 50, 60), photo_size=(80, 70), score=0.7)
    photo, _ = read_back(tmp_path, [box])
    assert ([leaf.box_xyxy for leaf in photo.leaves], photo.has_outlines) == ([box.box_xyxy], False)


def test_corrected_labels_outlive_overwrite(tmp_path, out):
    for name in ("1.png", "2.png"):
        draw_photo(tmp_path / "photos" / name)
    predict(tmp_path / "photos", model=ColourCascade(), out=out, save="labelme")
    path = out / "labelme/1.png.json"
    document = json.loads(path.read_text())
    del document["shapes"][-1]
    path.write_text(json.dumps(document))
    for save in ("labelme", "none"):
        predict(tmp_path / "photos", model=ColourCascade(), out=out, save=save, overwrite=True)
        assert json.loads(path.read_text()) == document
    assert sorted(file.name for file in path.parent.iterdir()) == ["1.png.json", "1.png.png"]
