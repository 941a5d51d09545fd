import numpy as np
import pytest
from labels.label_files import (
    HEIGHT,
    LEAF_BOX,
    LESION_BOX,
    TO_STORED,
    WIDTH,
    assert_standard,
    by_name,
    corners,
    labelme,
    only_photo,
    picture,
    problems,
    save,
    save_photo,
    standard_ids,
    survey,
    write,
)
from pycocotools import mask as coco_mask

from mm_leafdisease.errors import InputError
from mm_leafdisease.tool.labels.read import read_labels


def coco(path, objects, names=("a.jpg",), size=(WIDTH, HEIGHT)):
    categories = [
        {"id": 0, "name": "my-project"},
        {"id": 7, "name": "lesion"},
        {"id": 3, "name": "Leaf"},
    ]
    images = [
        {"id": n, "file_name": name, "width": size[0], "height": size[1]}
        for n, name in enumerate(names)
    ]
    annotations = [{"image_id": 0, **item} for item in objects]
    return write(path, {"images": images, "categories": categories, "annotations": annotations})


def as_polygon(inside):
    rows, columns = np.nonzero(inside)
    return [
        np.ravel(corners((columns.min(), rows.min(), columns.max() + 1, rows.max() + 1))).tolist()
    ]


def as_compressed(inside):
    rle = coco_mask.encode(np.asfortranarray(inside, np.uint8))
    return {"size": rle["size"], "counts": rle["counts"].decode()}


def as_counts(inside):
    edges = np.flatnonzero(np.diff(inside.ravel("F"), prepend=False))
    return {"size": list(inside.shape), "counts": np.diff([0, *edges, inside.size]).tolist()}


@pytest.mark.parametrize("encode", [as_polygon, as_compressed, as_counts])
def test_coco_outlines(folder, encode):
    save_photo(folder / "images" / "default" / "a.jpg")
    objects = [
        {"category_id": 7, "segmentation": encode(standard_ids() == 2), "iscrowd": 1},
        {"category_id": 3, "segmentation": encode(standard_ids() > 0), "iscrowd": 1},
    ]
    file = coco(folder / "annotations" / "instances_default.json", objects)
    for given in (folder, file):
        assert_standard(only_photo(given))
    assert survey(folder).labels.lesion_classes == ("lesion",)


def test_coco_boxes_give_leaves_and_never_a_lesion_area(folder):
    for name in ("a.jpg", "empty.jpg"):
        save_photo(folder / name)
    objects = [
        {"category_id": 3, "bbox": [10, 10, 80, 50], "segmentation": []},
        {"category_id": 7, "bbox": [20, 20, 20, 20]},
    ]
    coco(folder / "_annotations.coco.json", objects, ["a.jpg", "empty.jpg", "gone.jpg"])
    found = survey(folder)
    (photo,) = found.labels.photos
    assert [leaf.box_xyxy for leaf in photo.leaves] == [LEAF_BOX]
    assert (photo.has_outlines, photo.has_lesions) == (False, False)
    assert [kind for kind, _ in problems(found)] == ["NOTHING_DRAWN", "NO_AREA", "NO_PHOTO"]


@pytest.mark.parametrize("orientation", range(2, 9))
def test_coco_boxes_on_the_stored_pixels_are_turned(folder, orientation):
    stored = TO_STORED[orientation](standard_ids() > 0)
    save(folder / "a.jpg", TO_STORED[orientation](picture()), orientation)
    box = coco_mask.toBbox(as_compressed(stored)).tolist()
    coco(folder / "coco.json", [{"category_id": 3, "bbox": box}], size=stored.shape[::-1])
    assert only_photo(folder).leaves[0].box_xyxy == LEAF_BOX


@pytest.mark.parametrize(
    "rle",
    [{"size": [HEIGHT, WIDTH], "counts": [5, 10**9]}, {"size": [10**6, 10**6], "counts": "0"}],
)
def test_a_false_run_length_mask_is_refused(folder, rle):
    save_photo(folder / "a.jpg")
    coco(folder / "coco.json", [{"category_id": 3, "segmentation": rle}])
    with pytest.raises(InputError, match=r"coco\.json: a mask"):
        read_labels([folder])


def yolo_polygon(number, box):
    return yolo_row(number, [*corners(box), [box[0], box[1] + 5]])


def yolo_row(number, points):
    return " ".join(map(str, [number, *np.ravel(np.divide(points, (WIDTH, HEIGHT)))]))


YOLO_OUTLINES = f"{yolo_polygon(1, LEAF_BOX)}\r\n\r\n{yolo_polygon(0, LESION_BOX)}"


@pytest.mark.parametrize(
    ("file", "names"),
    [
        ("data.yaml", "names: [lesion, leaf]"),
        ("trial.yml", "names:\n  1: leaf\n  0: lesion"),
        ("notes.json", {"categories": [{"id": 1, "name": "leaf"}, {"id": 0, "name": "lesion"}]}),
        ("labels/train/classes.txt", "\ufefflesion\nleaf\n"),
    ],
)
def test_yolo_polygons(folder, file, names):
    save_photo(folder / "images" / "train" / "1.jpg")
    write(folder / "labels" / "train" / "1.txt", YOLO_OUTLINES)
    write(folder / "classes.txt", "leaf\nlesion")  # as Label Studio writes it, in another order
    write(folder / file, names)
    write(folder / "README.txt", "Exported on a Monday")
    assert_standard(only_photo(folder))
    assert_standard(only_photo(folder / "labels" / "train"))


def test_nested_yolo_folders_find_their_class_names(folder):
    save_photo(folder / "images/train/plot A/row 1/1.jpg")
    write(folder / "labels/train/plot A/row 1/1.txt", YOLO_OUTLINES)
    write(folder / "data.yaml", "names: [lesion, leaf]")
    for given in (folder, folder / "labels", folder / "labels/train"):
        assert_standard(only_photo(given))


YOLO_BOX = "1 0.3125 0.291667 0.5 0.416667"


@pytest.mark.parametrize(
    ("rows", "settings"),
    [
        (
            yolo_row(1, [(10, 20), (80, 10), (90, 50), (20, 60)])
            + "\n"
            + yolo_row(0, corners(LESION_BOX)),
            "",
        ),
        (f"{YOLO_BOX} .1 .2 .5 .2 .3 .4", "kpt_shape: [3, 2]"),
        (f"{YOLO_BOX} .1 .2 2 .5 .2 1", ""),
        (f"{YOLO_BOX} 0.93 1", ""),
    ],
    ids=["oriented", "keypoints", "keypoints with visibility", "tracked"],
)
def test_yolo_rows_that_are_not_outlines_are_boxes(folder, rows, settings):
    save_photo(folder / "a.jpg")
    write(folder / "a.txt", rows)
    write(folder / "data.yaml", f"names: [lesion, leaf]\n{settings}")
    photo = only_photo(folder)
    assert [leaf.box_xyxy for leaf in photo.leaves] == [LEAF_BOX]
    assert (photo.has_outlines, photo.has_lesions) == (False, False)


@pytest.mark.parametrize("category", [3, 7], ids=["leaves", "lesions"])
def test_frames_with_nothing_drawn_are_unused_until_the_user_says_so(folder, category):
    for name in ("a.jpg", "b.jpg"):
        save_photo(folder / name)
    objects = [{"category_id": category, "segmentation": as_polygon(standard_ids() == 2)}]
    coco(folder / "instances_default.json", objects, ["a.jpg", "b.jpg"])
    assert only_photo(folder).name == "a.jpg"
    empty = by_name(survey(folder, "background=empty"))["b.jpg"]
    assert (empty.has_boxes, empty.has_lesions, empty.leaves) == (category == 3, category == 7, ())


def test_yolo_boxes_pair_within_their_split_and_need_names(folder):
    for part, line in (("train", "0 0.3125 0.291667 0.5 0.416667"), ("val", "0 .5 .5 1 1 0.93")):
        save_photo(folder / "images" / part / "1.jpg")
        write(folder / "labels" / part / "1.txt", line)
    with pytest.raises(InputError, match='--classes "leaf=0"'):
        read_labels([folder])
    boxes = {name: p.leaves[0].box_xyxy for name, p in by_name(survey(folder, "leaf=0")).items()}
    assert boxes == {"images/train/1.jpg": LEAF_BOX, "images/val/1.jpg": (0, 0, WIDTH, HEIGHT)}


@pytest.mark.parametrize("line", ["0 50 35 80 50", "4 .5 .5 .1 .1", "0 .5 .5", "0 nan .5 .1 .1"])
def test_a_bad_yolo_line_is_named(folder, line):
    save_photo(folder / "a.jpg")
    write(folder / "classes.txt", "leaf")
    write(folder / "a.txt", f"0 .5 .5 .2 .2\n{line}")
    with pytest.raises(InputError, match=r"a\.txt: line 2"):
        read_labels([folder])


VOC = """<annotation><filename>a.jpg</filename><size><width>160</width><height>120</height></size>
<object><name>leaf</name><bndbox><xmin>10</xmin><ymin>10.0</ymin><xmax>90</xmax><ymax>60</ymax>
</bndbox></object></annotation>"""


def test_pascal_voc(folder):
    save_photo(folder / "JPEGImages" / "a.jpg")
    write(folder / "Annotations" / "a.xml", VOC)
    photo = only_photo(folder)
    assert ([leaf.box_xyxy for leaf in photo.leaves], photo.has_outlines) == ([LEAF_BOX], False)


def test_the_richer_of_two_formats_is_used(folder):
    labelme(folder / "a.jpg")
    write(folder / "a.xml", VOC)
    assert problems(survey(folder)) == [("SECOND_FORMAT", "a.jpg")]
    assert_standard(only_photo(folder))
