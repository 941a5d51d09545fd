import math

import cv2
import numpy as np
import pytest
from cascade.colour_stages import canvas, colour_cascade, draw_leaf
from pytest import approx

from mm_leafdisease.tool.structures import Flag

PLAIN, FIELD = ("outline", "lesions"), ("detector", "outline", "lesions")


@pytest.mark.parametrize("stages", [PLAIN, FIELD, ("lesions",), ("detector", "lesions")])
@pytest.mark.parametrize(("centre", "angle"), [((500, 400), 0), ((330, 450), 37), ((700, 330), 90)])
def test_severity_is_the_same_wherever_and_however_a_leaf_lies(stages, centre, angle):
    photo = draw_leaf(canvas(1001, 803), centre, (300, 120), angle, spot=0.25)
    (leaf,) = colour_cascade(*stages)(photo).leaves
    assert leaf.severity_pct == approx(25, abs=0.4)
    assert leaf.leaf_area_px == approx(math.pi * 300 * 120, rel=0.02)
    truth = photo[..., 1] > 0
    assert (leaf.leaf_mask & truth).sum() / (leaf.leaf_mask | truth).sum() > 0.98
    assert (leaf.lesion_count, leaf.main) == (1, True)


def test_overlapping_leaves_each_get_one_row_and_their_own_lesions():
    photo = draw_leaf(canvas(1200, 800), (450, 400), (320, 150), spot=0)
    draw_leaf(photo, (720, 400), (300, 110), 90, spot=0.5, blue=100)
    result = colour_cascade(*FIELD)(photo)
    under, over = result.leaves
    assert under.severity_pct == approx(0, abs=0.05)
    assert over.severity_pct == approx(50, abs=1)
    assert not (under.leaf_mask & over.leaf_mask).any()
    assert np.count_nonzero(result.class_mask()) == under.leaf_area_px + over.leaf_area_px


@pytest.mark.parametrize("stages", [PLAIN, FIELD])
def test_sixty_small_leaves_in_a_big_photo_are_each_found_once_in_reading_order(stages):
    photo, spots = canvas(4000, 2400), [0.1 * (number % 5) for number in range(60)]
    for number, spot in enumerate(spots):
        row, column = divmod(number, 10)
        centre = (200 + 400 * column, 200 + 400 * row + 15 * (column % 2))
        draw_leaf(photo, centre, (75, 45), 7 * column, spot)
    leaves = colour_cascade(*stages)(photo).leaves
    assert [leaf.severity_pct for leaf in leaves] == approx([100 * spot for spot in spots], abs=1.5)
    assert sum(leaf.main for leaf in leaves) == 1


def test_a_faint_scrap_is_no_leaf_but_a_clear_one_is():
    photo = draw_leaf(canvas(1200, 800), (450, 400), (400, 250))
    draw_leaf(photo, (1050, 150), (65, 45))
    cv2.ellipse(photo, ((1050, 650), (130, 90), 0), (0, 138, 0), -1)
    leaves = colour_cascade(*PLAIN)(photo).leaves
    assert sorted(leaf.box_xyxy[1] for leaf in leaves) == approx([105, 150], abs=8)


def test_a_long_thin_leaf_keeps_its_small_lesions():
    photo = draw_leaf(canvas(4000, 3000), (2000, 1500), (2100, 45), 30)
    for step in range(-4, 5):
        cv2.circle(photo, (2000 + round(step * 346.4), 1500 + step * 200), 7, (0, 255, 255), -1)
    (leaf,) = colour_cascade(*PLAIN)(photo).leaves
    assert leaf.lesion_count == 9
    assert leaf.lesion_area_px == approx(np.count_nonzero(photo[..., 2]), rel=0.15)


@pytest.mark.parametrize("stages", [PLAIN, FIELD])
@pytest.mark.parametrize("size", [(640, 480), (1, 1), (3000, 5)])
def test_no_leaf_has_no_severity(stages, size):
    result = colour_cascade(*stages)(canvas(*size))
    assert (result.leaves, result.severity_pct) == ((), None)


def test_what_no_stage_measures_is_unknown():
    photo = draw_leaf(canvas(800, 600), (400, 300), (200, 100), spot=0.25)
    (boxed,) = colour_cascade("detector")(photo).leaves[:1]
    assert boxed.box_xyxy == approx((200, 200, 600, 400), abs=5)
    assert (boxed.leaf_area_px, boxed.lesion_area_px, boxed.leaf_mask) == (None, None, None)

    (outlined,) = colour_cascade("outline")(photo).leaves
    assert outlined.leaf_area_px == approx(math.pi * 200 * 100, rel=0.03)
    assert (outlined.severity_pct, outlined.lesion_count, outlined.disease) == (None, None, None)

    (spotted,) = colour_cascade("lesions", outlined=False)(photo).leaves
    assert (spotted.severity_pct, spotted.leaf_area_px, spotted.lesion_count) == (None, None, 1)
    assert spotted.lesion_area_px == approx(math.pi * 200 * 100 / 4, rel=0.03)


def test_the_main_leaf_is_the_large_central_one():
    photo = draw_leaf(canvas(1600, 1000), (250, 170), (230, 140))
    draw_leaf(photo, (820, 520), (200, 120))
    assert [leaf.main for leaf in colour_cascade(*PLAIN)(photo).leaves] == [False, True]


def speckled(photo, blur=0):
    noise = np.random.default_rng(0).integers(0, 60, (*photo.shape[:2], 1), np.uint8)
    photo = cv2.subtract(photo, noise.repeat(3, 2))
    return cv2.GaussianBlur(photo, (0, 0), blur) if blur else photo


@pytest.mark.parametrize(
    ("leaves", "blur", "flags"),
    [
        ([((320, 240), (200, 100))], 0, ()),
        ([((80, 240), (200, 100))], 0, (Flag.CUT_OFF,)),  # a quarter is missing
        ([((320, 96), (200, 100))], 0, ()),  # half a percent, along 110 pixels of the edge
        ([((200, 240), (130, 90)), ((445, 240), (130, 90))], 0, (Flag.TOUCHING,)),
        ([((320, 240), (28, 16))], 0, (Flag.SMALL,)),
        ([((320, 240), (200, 100))], 6, (Flag.BLURRED,)),
    ],
)
def test_flags(leaves, blur, flags):
    photo = canvas(640, 480)
    for centre, axes in leaves:
        draw_leaf(photo, centre, axes, spot=0.2)
    (leaf,) = colour_cascade(*PLAIN)(speckled(photo, blur)).leaves
    assert leaf.flags == flags


@pytest.mark.parametrize(
    ("spot", "logits", "disease", "conflict"),
    [
        (0.2, [0, 0, 5], "rust", False),
        (0, [0, 0, 5], "healthy", False),
        (0.2, [5, 0, 0], "healthy", True),
    ],
)
def test_name_and_severity_never_disagree_without_a_flag(spot, logits, disease, conflict):
    cascade = colour_cascade(*PLAIN, diseases=("healthy", "miner", "rust"), logits=logits)
    (leaf,) = cascade(draw_leaf(canvas(640, 480), (320, 240), (200, 100), spot=spot)).leaves
    assert (leaf.disease, Flag.NAME_CONFLICT in leaf.flags) == (disease, conflict)
    assert leaf.disease_confidence > 0.9


def test_a_greyscale_leaf_has_an_outline_but_no_severity_or_disease():
    photo = np.zeros((480, 640, 3), np.uint8)
    photo[100:300, 100:500] = 255
    result = colour_cascade(*PLAIN, diseases=("healthy", "rust"), logits=[5, 0])(photo)
    (leaf,) = result.leaves
    assert Flag.GREYSCALE in leaf.flags
    assert leaf.leaf_area_px == pytest.approx(200 * 400, rel=0.03)
    assert (leaf.severity_pct, leaf.lesion_count, leaf.disease) == (None, None, None)
    assert (result.severity_pct, result.class_mask().max()) == (None, 1)
