import cv2
import numpy as np
import pytest
from labels.label_files import (
    COLOURS,
    PALETTE,
    TO_STORED,
    assert_standard,
    by_name,
    masked,
    only_photo,
    picture,
    problems,
    save,
    save_photo,
    severities,
    standard_ids,
    survey,
    write,
)
from PIL import Image

from mm_leafdisease.errors import InputError
from mm_leafdisease.tool.labels.read import read_labels

IDS = standard_ids()
RGB = PALETTE[IDS]


def with_palette(ids, colours):
    image = Image.fromarray(ids.astype(np.uint8))
    image.putpalette(colours.tobytes())
    return image


@pytest.mark.parametrize(
    ("mask", "classes"),
    [
        (RGB, COLOURS),
        (RGB, "leaf=1,lesion=2,leaf=#00B000,lesion=#FF0000"),
        (with_palette(IDS, PALETTE), COLOURS),
        (with_palette(2 - IDS, PALETTE[::-1]), COLOURS),
        (with_palette(IDS, 255 - PALETTE), "leaf=1,lesion=2"),
        (IDS, "leaf=1,lesion=2"),
        (np.dstack([IDS] * 3), "leaf=1,lesion=2"),
        (np.uint8([255, 0, 128])[IDS], "background=255,leaf=0,lesion=#808080"),
        (np.uint16([0, 256, 65535])[IDS], "leaf=256,lesion=65535"),
        (np.uint8([(9, 9, 99, 0), (0, 176, 0, 255), (255, 0, 0, 255)])[IDS], COLOURS),
    ],
)
def test_ways_to_store_the_same_mask(folder, mask, classes):
    masked(folder, mask=mask)
    assert_standard(only_photo(folder, classes))


@pytest.mark.parametrize(
    ("photo", "mask"),
    [
        ("a.jpg", "a_mask.png"),
        ("a.png", "a-Mask.PNG"),
        ("a.jpg", "mask_a.png"),
        ("img/a.JPG", "ann/a.tif"),
        ("images/a.jpg", "Ground Truth/a_final.png"),
        ("photos/x/a.jpg", "masks/x/a.jpg.png"),
        ("labels/a.jpg", "labels/a_gt.png"),
        ("images/GT_1.jpg", "masks/GT_1.png"),
    ],
)
def test_layouts(folder, photo, mask):
    save_photo(folder / photo)
    save(folder / mask, RGB)
    found = only_photo(folder, COLOURS)
    assert found.name == photo
    assert_standard(found)


@pytest.mark.parametrize("photos", ["export/JPEGImages", "photos", None])
def test_cvat_masks_take_their_classes_from_the_labelmap(folder, photos):
    export = folder / "export"
    write(
        export / "labelmap.txt", "# label:color_rgb:parts:actions\nleaf:0,176,0::\nrust:255,0,0::"
    )
    save(export / "SegmentationClass/a.png", RGB)
    save(export / "SegmentationObject/a.png", 100 * IDS)
    if not photos:
        with pytest.raises(InputError, match="labels with no photo"):
            read_labels([export], COLOURS)
        return
    path = save_photo(folder / photos / "a.jpg")
    found = survey(export)
    assert (found.labels.lesion_classes, problems(found)) == (("rust",), [])
    assert found.labels.photos[0].path == path
    assert_standard(*found.labels.photos)


def test_roboflow_masks_take_their_classes_from_its_list(folder):
    save_photo(folder / "train/a_jpg.rf.1f.jpg")
    save(folder / "train/a_jpg.rf.1f_mask.png", IDS)
    write(folder / "train/_classes.csv", "Pixel Value, Class\n0, background\n1, leaf\n2, lesion\n")
    assert_standard(only_photo(folder))
    write(folder / "train/_classes.csv", "Pixel Value, Class\n0, background\n1, leaf\n2, vein\n")
    with pytest.raises(InputError, match="'vein' is not known as a disease"):
        read_labels([folder])
    assert only_photo(folder, "healthy=vein").masks().classes.max() == 1


def test_a_mask_folder_given_alone_finds_its_photos(folder):
    masked(folder)
    assert_standard(only_photo(folder / "masks", COLOURS))


def test_a_mask_with_no_photo_does_not_take_one_with_a_shorter_name(folder):
    masked(folder, "leaf")
    save(folder / "masks" / "leaf_2.png", RGB)
    assert problems(survey(folder, COLOURS)) == [("NO_PHOTO", "leaf_2.png")]


def test_two_masks_for_one_photo_stop(folder):
    masked(folder)
    save(folder / "lesion_masks" / "a.png", RGB)
    with pytest.raises(InputError, match="two label files"):
        read_labels([folder], COLOURS)


@pytest.mark.parametrize("mask", [np.uint8(IDS == 2) * 255, IDS == 2])
def test_a_0_255_mask_is_whatever_the_user_says_and_never_ignored(folder, mask):
    masked(folder, mask=mask)
    with pytest.raises(InputError, match=r"255 covers 2\.08%"):
        read_labels([folder])
    spots, outline = only_photo(folder, "lesion=255"), only_photo(folder, "leaf=255")
    assert (spots.has_boxes, spots.has_outlines, spots.has_lesions) == (False, False, True)
    assert (outline.has_outlines, outline.has_lesions) == (True, False)
    np.testing.assert_array_equal(spots.masks().classes, 2 * (IDS == 2))


def round_leaf():
    ids = np.zeros((120, 160), np.uint8)
    cv2.ellipse(ids, (80, 60), (65, 43), 20, 0, 360, 1, -1)
    return cv2.circle(ids, (70, 55), 17, 2, -1)


@pytest.mark.parametrize(
    ("colours", "classes"),
    [(PALETTE, COLOURS), (np.uint8([0, 255, 128]), "leaf=255,lesion=128")],
)
@pytest.mark.parametrize("saved_again", [False, True])
def test_jpeg_smear_moves_no_more_than_a_few_edge_pixels(folder, colours, classes, saved_again):
    ids = round_leaf()
    path = masked(folder, mask=colours[ids], format="JPEG", quality=75)
    if saved_again:
        save(path, np.array(Image.open(path)))
    photo = only_photo(folder, classes)
    assert np.mean(photo.masks().classes != ids) < 0.005
    assert severities(photo) == [pytest.approx(100 * np.sum(ids == 2) / np.sum(ids > 0), abs=0.4)]


def test_class_ids_saved_as_jpeg_are_refused(folder):
    masked(folder, mask=IDS, suffix=".jpg")
    with pytest.raises(InputError, match="again as PNG"):
        read_labels([folder], "leaf=1,lesion=2")


@pytest.mark.parametrize("form", ["PNG", "JPEG"])
def test_a_colour_that_is_not_covered_stops(folder, form):
    mask = RGB.copy()
    mask[32:56, 56:80] = (0, 0, 255)
    masked(folder, mask=mask, format=form)
    with pytest.raises(InputError, match=r"a\.png: #0.0.f. covers"):
        read_labels([folder], COLOURS)


def test_a_palettes_first_colour_is_not_taken_for_background(folder):
    masked(folder, mask=with_palette(2 - IDS, PALETTE[::-1]))
    with pytest.raises(InputError, match="#ff0000 covers"):
        read_labels([folder], "leaf=#00b000")


def test_with_no_option_the_one_to_type_is_printed(folder):
    masked(folder)
    with pytest.raises(InputError, match=f'--classes "{COLOURS}"'):
        read_labels([folder])


def test_a_mask_of_another_size_is_left_out(folder):
    masked(folder)
    masked(folder, "b", RGB[::2, ::2])
    found = survey(folder, COLOURS)
    assert list(by_name(found)) == ["images/a.jpg"]
    assert "b.png: 80×60, but" in str(*found.problems)


@pytest.mark.parametrize("size", [(160, 120), (160, 160)])
@pytest.mark.parametrize("orientation", range(2, 9))
@pytest.mark.parametrize("mask_is", ["upright", "stored", "stored with the tag"])
def test_a_mask_lines_up_with_a_turned_photo(folder, size, orientation, mask_is):
    stored = TO_STORED[orientation]
    mask = PALETTE[standard_ids(size)]
    save(folder / "a.jpg", stored(picture(0, size)), orientation)
    tag = orientation if "tag" in mask_is else 1
    save(folder / "a_mask.png", mask if mask_is == "upright" else stored(mask), tag)
    assert_standard(only_photo(folder, COLOURS))


def test_regions_are_leaves_and_specks_are_dropped(folder):
    ids = IDS.copy()
    ids[70:110, 100:150], ids[100:102, 5:7], ids[110, 20] = 2, 1, 2
    masked(folder, mask=PALETTE[ids])
    masked(folder, "dead", PALETTE[2 * (IDS > 0)])
    found = survey(folder, COLOURS)
    assert [severities(photo) for photo in found.labels.photos] == [[10, 100], [100]]
    assert not found.labels.photos[0].masks().classes[100:, :30].any()
    assert [kind for kind, _ in problems(found)] == ["ALL_LESION", "ALL_LESION", "LESION_OUTSIDE"]


def test_lesions_with_no_leaf_around_them_are_not_leaves(folder):
    ids = IDS.copy()
    ids[90:105, 120:135] = 2
    masked(folder, mask=PALETTE[ids])
    masked(folder, "forgotten", PALETTE[2 * (ids == 2)])
    found = survey(folder, COLOURS)
    loose, forgotten = found.labels.photos
    assert_standard(loose)
    assert (forgotten.has_outlines, forgotten.has_lesions) == (False, True)
    assert problems(found) == [("LESION_OUTSIDE", "a.png"), ("NO_OUTLINE", "forgotten.png")]


def test_an_ignored_rim_does_not_cut_a_lesion_off_its_leaf(folder):
    ids = IDS.copy()
    ids[18:42, 18:42][ids[18:42, 18:42] == 1] = 255
    masked(folder, mask=ids)
    photo = only_photo(folder, "leaf=1,lesion=2,ignore=255")
    assert severities(photo) == [100 * 400 / (4000 - 176)]
