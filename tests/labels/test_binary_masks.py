"""Masks of one class each: ImageJ's, and a leaf mask with a lesion mask."""

import re

import numpy as np
import pytest
from labels.label_files import (
    assert_standard,
    by_name,
    only_photo,
    problems,
    save,
    save_photo,
    severities,
    standard_ids,
    survey,
)
from PIL import Image

from mm_leafdisease.errors import InputError
from mm_leafdisease.tool.labels.read import read_labels

LEAF, LESION = (np.uint8(255) * inside for inside in (standard_ids() > 0, standard_ids() == 2))
SPECKS = np.zeros_like(LEAF)
SPECKS[12:58:4, 12:88:4] = 255


def suggested(given):
    return re.fullmatch('--classes "(.*)"', survey(given).suggested_option)[1]


def pair(folder, stem, leaf=LEAF, lesion=LESION):
    save_photo(folder / "images" / f"{stem}.jpg")
    for layer, mask in (("outline", leaf), ("masks", lesion)):
        if mask is not None:
            save(folder / layer / f"{stem}.png", mask)


@pytest.mark.parametrize(
    ("name", "inverting_lut"),
    [
        ("Mask of a.tif", False),
        ("Mask of a.jpg.tif", True),
        ("binary/a.png", True),
        ("a_thr.png", False),
    ],
)
def test_imagejs_specks_are_lesions(folder, name, inverting_lut):
    save_photo(folder / "a.jpg")
    mask, options = Image.fromarray(SPECKS), {}
    if inverting_lut and name.endswith(".png"):
        mask.putpalette(bytes(np.arange(255, -1, -1, dtype=np.uint8).repeat(3)))
    elif inverting_lut:  # Pillow stores 255 for black
        mask, options = Image.fromarray(255 - SPECKS), {"tiffinfo": {262: 0}}
    save(folder / name, mask, **options)
    assert suggested(folder) == "lesion=255"
    np.testing.assert_array_equal(only_photo(folder, "lesion=255").masks().classes, SPECKS // 127)


def test_one_large_region_is_suggested_as_a_leaf(folder):
    pair(folder, "a", leaf=None, lesion=LEAF)
    assert suggested(folder) == "leaf=255"


def test_black_on_white_is_never_read_as_a_backdrop_of_lesion(folder):
    pair(folder, "a", leaf=None, lesion=255 - SPECKS)
    option = "background=255,lesion=0"
    assert suggested(folder) == option
    with pytest.raises(InputError, match=option):
        read_labels([folder], "lesion=255")
    np.testing.assert_array_equal(only_photo(folder, option).masks().classes, SPECKS // 127)


@pytest.mark.parametrize(
    ("leaf", "lesion"),
    [
        ("a_leaf.png", "a_lesion.png"),
        ("leaf_a.png", "lesion_a.png"),
        ("masks/a_leaf_mask.png", "masks/a_lesion_mask.png"),
        ("leaf_masks/a.png", "lesion_masks/a.jpg"),
        ("leaves/a_mask.png", "Leaf spots/a_mask.png"),
        ("masks/leaf/a.png", "masks/disease/a.tif"),
    ],
)
def test_two_masks_whose_names_say_what_they_are(folder, leaf, lesion):
    save_photo(folder / "a.jpg")
    save(folder / leaf, LEAF)
    save(folder / lesion, LESION)
    assert_standard(only_photo(folder))
    assert_standard(only_photo(folder, "lesion=255"))


@pytest.mark.parametrize("inverted", [False, True])
def test_other_names_are_asked_about(folder, inverted):
    pair(folder, "a", 255 - LEAF if inverted else LEAF > 0, LESION // 255)
    leaf = "background=outline:255,leaf=outline:0" if inverted else "leaf=outline"
    for given in (folder, sorted(folder.iterdir()), [folder / "masks", folder / "outline"]):
        assert suggested(given) == f"{leaf},lesion=masks"
        assert_standard(only_photo(given, suggested(given)))


def test_a_layer_may_hold_several_classes_or_go_unused(folder):
    pair(folder, "a", lesion=np.where(np.arange(160) < 25, 1, 2).astype(np.uint8) * (LESION > 0))
    photo = only_photo(folder, "leaf=outline,rust=masks:1,scab=masks:2")
    assert np.bincount(photo.masks().classes.ravel())[1:].tolist() == [3600, 100, 300]
    assert problems(survey(folder, "rust=1,scab=2")) == [("UNUSED_MASK", "a.png")]


def test_a_missing_mask_is_unknown_and_a_blank_lesion_mask_is_healthy(folder):
    pair(folder, "both")
    pair(folder, "clean", lesion=0 * LESION)
    pair(folder, "leaf", lesion=None)
    pair(folder, "lesion", leaf=None)
    pair(folder, "nothing", leaf=None, lesion=0 * LESION)
    _, clean, *partial = by_name(survey(folder, "leaf=outline,lesion=masks")).values()
    assert severities(clean) == [0]
    known = [(photo.has_boxes, photo.has_lesions) for photo in partial]
    assert known == [(True, False), (False, True), (False, True)]


def test_lesions_outside_the_outlined_leaf_count_for_nothing(folder):
    lesion, holed = LESION.copy(), LEAF.copy()
    lesion[60:115, 40:150] = 255  # larger than the leaf, and touching it
    holed[25:35, 25:35] = 0  # a lesion that the threshold missed is still on the leaf
    pair(folder, "a", holed, lesion)
    assert_standard(only_photo(folder, "leaf=outline,lesion=masks"))


def test_a_leaf_mask_of_the_healthy_tissue_alone_gets_its_lesions_back(folder):
    lesion = LESION.copy()
    lesion[10:60, 82:90] = 255  # along the margin
    pair(folder, "a", LEAF & ~lesion, lesion)
    assert severities(only_photo(folder, "leaf=outline,lesion=masks")) == [20]
