"""Labels that a model wrote, until someone corrects them."""

import json

import numpy as np
import pytest
from labels.label_files import LEAF_BOX, labelme, problems, save_photo, standard_ids, survey, write
from PIL import Image

from mm_leafdisease import check, evaluate, predict, prepare
from mm_leafdisease.errors import InputError
from mm_leafdisease.tool.labels.read import read_labels
from mm_leafdisease.tool.labels.split import folds
from mm_leafdisease.tool.results.labelme_writer import write_labelme
from mm_leafdisease.tool.structures import CellMask, Flag, LeafResult, PhotoResult

# As the first release wrote it, with a seam that returns to the polygon's first point.
OLD_FILE = """
{"version": "5.5.0", "flags": {}, "shapes": [{"label": "leaf", "points": [[10.0, 10.0], [15.0,
15.0], [20.0, 15.0], [20.0, 20.0], [15.0, 20.0], [15.0, 15.0], [10.0, 10.0], [10.0, 60.0], [90.0,
60.0], [90.0, 10.0]], "shape_type": "polygon", "flags": {"healthy": true}, "group_id": 1,
"description": "model-labelled"}], "imagePath": "a.jpg", "imageData": null, "imageHeight": 120,
"imageWidth": 160, "modelLabelled": {"model": "m", "checksum": 3104540842}}
"""


def model_labelled(path, **fields):
    cells = standard_ids()[10:60, 10:90]
    leaf = LeafResult(
        box_xyxy=LEAF_BOX,
        photo_size=(160, 120),
        classes=CellMask(cells=np.ascontiguousarray(cells), box_xyxy=LEAF_BOX),
        leaf_area_px=4000,
        lesion_areas_px={"phoma": 400},
        **{"disease": "miner", "disease_confidence": 0.95} | fields,
    )
    result = PhotoResult(size=(160, 120), leaves=(leaf,), lesion_classes=("phoma",))
    write_labelme(path.with_suffix(".json"), result, image_name=save_photo(path).name, model="m")
    return path.with_suffix(".json")


def saved_again(path, change=lambda document: None):
    """As LabelMe saves a file that it has opened."""
    document = json.loads(path.read_bytes()) | {"version": "5.8.1", "flags": {"blurry": False}}
    for shape in document["shapes"]:
        first, *rest = shape["points"]
        shape.update(points=[first, *(point for point in rest if point != first)], mask=None)
        shape["flags"]["scab"] = False
    change(document)
    path.write_text(json.dumps(document, indent=2))


@pytest.mark.parametrize(
    ("fields", "lesion", "disease"),
    [
        ({"flags": (Flag.CUT_OFF,)}, "phoma", "miner"),
        ({"flags": (Flag.UNFAMILIAR,)}, "lesion", None),
        ({"flags": (Flag.NAME_CONFLICT,)}, "phoma", None),
        ({"disease_confidence": 0.5}, "phoma", None),
    ],
)
def test_only_trusted_names_are_written(folder, fields, lesion, disease):
    model_labelled(folder / "a.jpg", **fields)
    labels = read_labels([folder])
    assert (labels.lesion_classes, labels.photos[0].leaves[0].disease) == ((lesion,), disease)


@pytest.mark.parametrize("old", [False, True])
@pytest.mark.parametrize(
    ("change", "unedited"),
    [
        (lambda document: None, True),
        (lambda document: document["shapes"][0]["points"].pop(), False),
        (lambda document: document["shapes"][0]["flags"].clear(), False),
        (lambda document: document["flags"].update(checked=True), False),
    ],
)
def test_saving_again_is_no_correction(folder, old, change, unedited):
    path = model_labelled(folder / "a.jpg")
    if old:
        write(path, OLD_FILE)
    assert read_labels([folder]).photos[0].unedited
    saved_again(path, change)
    assert survey(folder).labels.photos[0].unedited == unedited


def test_unedited_files_are_counted_and_trained_on_but_never_held_out(folder, tmp_path):
    for name in "abcdef":
        model_labelled(folder / f"{name}.jpg")
    assert "(6): files that are still exactly as a model" in check(folder, out=tmp_path).summary
    with pytest.raises(InputError, match="all 6 label files are still exactly"):
        prepare(folder, out=tmp_path / "data")
    for name in "xy":
        labelme(folder / f"{name}.jpg")
    written = prepare(folder, out=tmp_path / "data")
    assert sum(photo.unedited for photo in written["train"].photos) == 6
    rounds = folds(read_labels([tmp_path / "data"]), 2)
    assert sorted(photo.name for _, val in rounds for photo in val.photos) == ["x.jpg", "y.jpg"]
    assert [len(train.photos) for train, _ in rounds] == [7, 7]


def test_a_saved_mask_is_unedited_until_it_is_painted_on(folder, tmp_path):
    predict(
        save_photo(folder / "a.jpg"), model="builtin:coffee", out=tmp_path / "out", save="masks"
    )
    path = (tmp_path / "out/masks/a.jpg.png").rename(folder / "a_mask.png")
    option = "leaf=1,lesion=2"
    assert "UNEDITED" in dict(problems(survey(folder, option)))
    mask = Image.open(path)
    mask.paste(2, (20, 20, 50, 50))
    mask.save(path)
    assert not survey(folder, option).labels.photos[0].unedited


def test_unedited_files_are_not_scored(folder, tmp_path):
    model_labelled(folder / "a.jpg")
    with pytest.raises(InputError, match="none can be scored"):
        evaluate(folder, model="builtin:coffee", out=tmp_path / "scores")
    labelme(folder / "b.jpg")
    metrics = evaluate(folder, model="builtin:coffee", out=tmp_path / "scores")
    assert metrics["photos"] == 1
    assert any("exactly as a model wrote" in warning for warning in metrics["warnings"])
