import base64
import io

import numpy as np
import pytest
from labels.label_files import (
    LEAF,
    LEAF_BOX,
    LESION,
    LESION_BOX,
    TO_STORED,
    assert_standard,
    by_name,
    corners,
    labelme,
    only_photo,
    picture,
    problems,
    save,
    save_photo,
    severities,
    shape,
    survey,
    write,
)
from PIL import Image

from mm_leafdisease.errors import InputError
from mm_leafdisease.tool.imaging.photo import open_photo
from mm_leafdisease.tool.labels.read import read_labels

SECOND_LEAF = shape("leaf", (100, 70, 150, 110))


def encoded(pixels):
    content = io.BytesIO()
    Image.fromarray(pixels).save(content, "PNG")
    return base64.b64encode(content.getvalue()).decode()


def spot(kind, points, **fields):
    return shape("lesion", shape_type=kind, points=points, **fields)


@pytest.mark.parametrize(
    "shapes",
    [
        [LEAF, LESION],
        [LESION, LEAF],
        [shape("Leaf", LEAF_BOX), LESION],
        [shape("leaf ", LEAF_BOX), LESION],
        [LEAF, spot("rectangle", [[40, 40], [20, 20]])],
        [LEAF, spot("rectangle", corners(LESION_BOX), difficult=False, attributes={})],
        [LEAF, spot("rotation", corners(LESION_BOX), direction=0)],
        [LEAF, spot("mask", [[20, 20], [39, 39]], mask=encoded(np.ones((20, 20), np.uint8)))],
        [LEAF, LESION, shape("lesion", (25, 25, 35, 35))],
        [LEAF, LESION, shape("_background_", (0, 0, 160, 120))],
    ],
)
def test_ways_to_draw_the_same_leaf(folder, shapes):
    labelme(folder / "a.jpg", shapes)
    assert_standard(only_photo(folder))


def test_an_old_file_has_no_shape_types_and_no_size(folder):
    save_photo(folder / "a.jpg")
    shapes = [
        {"label": s["label"], "points": s["points"], "line_color": None} for s in (LEAF, LESION)
    ]
    write(
        folder / "a.json", {"shapes": shapes, "imagePath": "a.jpg", "lineColor": [0, 255, 0, 128]}
    )
    assert_standard(only_photo(folder))


def test_a_circle_has_its_true_area(folder):
    labelme(folder / "a.jpg", [LEAF, spot("circle", [[50, 35], [59, 47]])])
    assert severities(only_photo(folder)) == [pytest.approx(100 * np.pi * 15**2 / 4000, abs=0.3)]


def test_a_group_id_joins_the_parts_of_a_leaf(folder):
    parts = [{**LEAF, "group_id": 0}, shape("leaf", (100, 10, 120, 60), group_id=0)]
    labelme(folder / "a.jpg", [*parts, SECOND_LEAF, LESION])
    photo = only_photo(folder)
    assert [leaf.box_xyxy for leaf in photo.leaves] == [(10, 10, 120, 60), (100, 70, 150, 110)]
    assert severities(photo) == [8, 0]


@pytest.mark.parametrize("position", [0, 2])
def test_a_hole_is_not_leaf_whenever_it_was_drawn(folder, position):
    shapes = [LEAF, LESION]
    shapes.insert(position, shape("_background_", (50, 15, 70, 55)))
    labelme(folder / "a.jpg", shapes)
    assert severities(only_photo(folder)) == [12.5]


def test_a_hole_in_a_lesion_is_neither_lesion_nor_leaf(folder):
    labelme(folder / "a.jpg", [LEAF, LESION, shape("_background_", (25, 25, 35, 35))])
    assert severities(only_photo(folder)) == [100 * 300 / 3900]


def test_ignored_pixels_count_for_nothing(folder):
    labelme(folder / "a.jpg", [shape("__ignore__", (50, 0, 100, 70)), LEAF, LESION])
    photo = only_photo(folder)
    assert np.count_nonzero(photo.masks().classes == 255) == 3500
    assert severities(photo) == [20]


def test_shapes_end_at_the_edge_and_lesions_at_their_leaf(folder):
    labelme(
        folder / "a.jpg", [shape("leaf", (-30, -30, 50, 40)), shape("lesion", (30, -5, 55, 10))]
    )
    photo = only_photo(folder)
    assert photo.leaves[0].box_xyxy == (0, 0, 50, 40)
    assert severities(photo) == [10]


def test_a_pixel_belongs_to_the_leaf_in_front(folder):
    small, front = shape("leaf", (12, 45, 22, 55)), shape("leaf", (30, 10, 130, 60))
    labelme(folder / "a.jpg", [small, LEAF, front, front, LESION])
    found = survey(folder)
    assert problems(found) == [("COVERED_LEAF", "a.json")]
    assert sorted(severities(found.labels.photos[0])) == [0, 4, 100 * 200 / 900]


@pytest.mark.parametrize(
    ("kind", "points"), [("point", [[30, 30]]), ("line", [[20, 20], [40, 40]])]
)
def test_a_lesion_with_no_area_makes_severity_unknown_not_zero(folder, kind, points):
    labelme(folder / "a.jpg", [LEAF, shape("rust", shape_type=kind, points=points)])
    labelme(folder / "b.jpg", [LEAF, shape("rust", LESION_BOX), shape("mildew", (50, 20, 55, 25))])
    found = survey(folder)
    marked = by_name(found)["a.jpg"]
    assert problems(found) == [("NO_AREA", "a.json")]
    assert (marked.has_outlines, marked.has_lesions, marked.leaves[0].disease) == (
        True,
        False,
        None,
    )


def test_a_rectangle_around_a_leaf_is_no_outline(folder):
    labelme(folder / "a.jpg", [shape("leaf", LEAF_BOX, shape_type="rectangle"), LESION])
    photo = only_photo(folder)
    assert (photo.has_boxes, photo.has_outlines, photo.has_lesions) == (True, False, True)
    assert photo.leaves[0].box_xyxy == LEAF_BOX
    assert np.bincount(photo.masks().classes.ravel())[1:].tolist() == [0, 400]


@pytest.mark.parametrize(
    ("photo", "stated"),
    [
        ("images/a.jpg", "..\\images\\a.jpg"),
        ("images/a.JPG", "C:\\Users\\Ana\\Desktop\\a.jpg"),
        ("moved/deeper/a.png", "a.jpg"),
        ("json/a.jpg", "IMG_0001.jpg"),
        ("images/original.jpg", "D:\\trial\\original.jpg"),
    ],
)
def test_a_photo_is_found_wherever_it_went(folder, photo, stated):
    save_photo(folder / photo)
    labelme(folder / "json" / "a.jpg", photo=False, imagePath=stated)
    found = only_photo(folder)
    assert found.name == photo
    assert_standard(found)


def test_labels_given_alone_find_photos_in_the_next_folder(folder):
    save_photo(folder / "Images" / "a.JPG")
    labelme(folder / "Labels" / "a.JPG", photo=False)
    write(folder / "diseases.csv", "photo,disease\na.JPG,rust\nother.JPG,rust\n")
    photo = only_photo(folder / "Labels")
    assert (photo.name, photo.disease) == ("Images/a.JPG", "rust")


def test_equal_names_pair_within_their_folder_and_by_their_suffix(folder):
    labelme(folder / "x" / "1.jpg")
    labelme(folder / "y" / "1.png", [LEAF, shape("lesion", (20, 20, 60, 40))])
    save_photo(folder / "y" / "1.jpg")
    labelme(folder / "z" / "1.jpg", photo=False)
    found = survey(folder)
    assert {name: severities(p) for name, p in by_name(found).items()} == {
        "x/1.jpg": [10],
        "y/1.png": [20],
    }
    assert problems(found) == [("UNLABELLED", "1.jpg"), ("WHICH_PHOTO", "1.json")]


def test_a_label_file_never_takes_the_photo_of_another(folder):
    labelme(folder / "x" / "1.jpg")
    labelme(folder / "z" / "1.jpg", [LEAF], photo=False)
    found = survey(folder)
    assert problems(found) == [("NO_PHOTO", "1.json")]
    assert_standard(*found.labels.photos)


def test_the_embedded_photo_stands_in_for_one_that_is_missing_or_was_turned(folder):
    for seed, stem in enumerate(("kept", "missing", "mirrored")):
        labelme(folder / f"{stem}.jpg", photo=False, imageData=encoded(picture(seed)))
    save(folder / "kept.jpg", picture(0))
    save(folder / "mirrored.jpg", np.fliplr(picture(2)))
    found = survey(folder)
    assert problems(found) == [
        ("EMBEDDED_PHOTO", "mirrored.json"),
        ("EMBEDDED_PHOTO", "missing.json"),
    ]
    assert by_name(found)["kept.jpg"].path == folder / "kept.jpg"
    shown = open_photo(by_name(found)["mirrored.jpg"].path).pixels()
    np.testing.assert_array_equal(shown[..., ::-1], picture(2))


@pytest.mark.parametrize("orientation", range(1, 9))
def test_labels_line_up_with_a_turned_photo(folder, orientation):
    save(folder / "a.jpg", TO_STORED[orientation](picture()), orientation)
    labelme(folder / "a.jpg", photo=False)
    assert_standard(only_photo(folder))


def test_labels_drawn_on_the_stored_pixels_are_turned(folder):
    save(folder / "a.jpg", TO_STORED[6](picture()), 6)
    shapes = [shape("leaf", (10, 70, 60, 150)), shape("lesion", (20, 120, 40, 140))]
    labelme(folder / "a.jpg", shapes, photo=False, imageWidth=120, imageHeight=160)
    assert_standard(only_photo(folder))


@pytest.mark.parametrize("centred", [True, False])
def test_x_anylabeling_draws_on_the_stored_pixels_of_a_half_turned_photo(folder, centred):
    """A centred leaf looks the same both ways up, so only the tool can tell."""
    upright = np.roll(picture(), (25, 30), (0, 1)) if centred else picture()
    save(folder / "a.jpg", TO_STORED[3](upright), 3)
    boxes = np.add([LEAF_BOX, LESION_BOX], (30, 25, 30, 25) if centred else 0)
    stored = (np.array([160, 120, 160, 120]) - boxes).tolist()
    shapes = [
        shape(*item, difficult=False) for item in zip(("leaf", "lesion"), stored, strict=True)
    ]
    labelme(folder / "a.jpg", shapes, photo=False)
    x0, y0, x1, y1 = boxes[1]
    assert (only_photo(folder).masks().classes[y0:y1, x0:x1] == 2).all()


def test_a_photo_with_no_label_file_is_not_healthy(folder):
    labelme(folder / "a.jpg")
    save_photo(folder / "b.jpg")
    found = survey(folder)
    assert list(by_name(found)) == ["a.jpg"]
    assert problems(found) == [("UNLABELLED", "b.jpg")]


@pytest.mark.parametrize(
    ("extra", "option", "severity"),
    [
        (shape("healthy", (100, 70, 150, 110)), "leaf=healthy", [10, 0]),
        (shape("laef", (100, 70, 150, 110)), "leaf=laef", [10, 0]),
        (shape("fruit", (85, 55, 150, 110)), "background=fruit", [100 * 400 / 3975]),
    ],
)
def test_a_unclear_label_stops_and_the_printed_option_settles_it(folder, extra, option, severity):
    labelme(folder / "a.jpg", [LEAF, LESION, extra])
    with pytest.raises(InputError, match=rf'(?s)a\.json: .{extra["label"]}.*--classes "{option}"'):
        read_labels([folder])
    assert severities(only_photo(folder, option)) == severity


def test_an_outline_under_another_name_is_not_taken_for_a_lesion(folder):
    labelme(folder / "a.jpg", [LESION, shape("daun", LEAF_BOX)])
    assert survey(folder).suggested_option == '--classes "leaf=daun"'


def test_classes_merge_rename_and_keep_the_order_asked_for(folder):
    spots = [
        shape("Rust, old", LESION_BOX),
        shape("rust_new", (50, 20, 60, 30)),
        shape("Scab", (70, 20, 75, 25)),
    ]
    labelme(folder / "a.jpg", [shape("blade", LEAF_BOX), *spots])
    option = "leaf=Blade, rust=rust, old, rust=Rust new"
    labels = read_labels([folder], option, lesion_classes=["scab", "mildew"])
    assert labels.lesion_classes == ("scab", "mildew", "rust")
    assert np.bincount(labels.photos[0].masks().classes.ravel())[2:].tolist() == [25, 0, 500]


@pytest.mark.parametrize(
    "option", ["leaf", "leaf=#0b0", "#00b000=leaf", "leaf=1,lesion=1", "leaf=1;a=2"]
)
def test_a_malformed_option_is_refused(folder, option):
    with pytest.raises(InputError, match="--classes: "):
        read_labels([folder], option)


@pytest.mark.parametrize(
    "content",
    [
        '{"shapes": [{"label": "leaf", "poi',
        "",
        '{"shapes": [{"label": "leaf", "points": [[1e12, 0]]}]}',
        "[" * 10**5,
    ],
    ids=["cut", "empty", "far away", "nested"],
)
def test_a_broken_file_is_left_out_and_the_rest_are_read(folder, content):
    labelme(folder / "a.jpg")
    write(folder / "b.json", content)
    found = survey(folder)
    assert problems(found) == [("UNREADABLE", "b.json")]
    assert_standard(*read_labels([folder]).photos)
