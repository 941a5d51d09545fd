"""Telling leaves apart, and `builtin:leaf` on drawn photos of the awkward kinds."""

import cv2
import numpy as np
import pytest

from mm_leafdisease import CascadeInferencer, LeafResult
from mm_leafdisease.tool.augmentation.drawn_leaves import leaf_polygon, veins_of
from mm_leafdisease.tool.augmentation.noise import fractal_noise, to_pixels
from mm_leafdisease.tool.cascade.flags import flags_of
from mm_leafdisease.tool.cascade.instances import absorb_lesions, leaf_instances
from mm_leafdisease.tool.cascade.leaf import LeafPrediction

SIZE = (900, 600)
GREEN, STRAW = (40, 120, 60), (130, 175, 200)


def two_squares(boxes, staggered=True):
    """Leaf on 40×20 pixels with an edge down the middle; each half predicts one of `boxes`."""
    logits = np.zeros((3, 20, 40), np.float32)
    logits[1], logits[2, :, 19:21] = 5, 9
    leaf = np.ones((20, 40), bool)
    leaf[12:, :20] = leaf[:8, 20:] = not staggered
    y, x = np.indices((20, 40)) + 0.5
    own = np.where(x[..., None] < 20, *np.array(boxes))
    extents = (own - np.dstack([x, y, x, y])) * (-1, -1, 1, 1)
    return leaf_instances(logits, np.float32(extents.transpose(2, 0, 1)), leaf)


def test_an_edge_parts_two_leaves_and_each_keeps_its_half_of_it():
    instances = two_squares([(0, 0, 20, 12), (20, 8, 40, 20)])
    assert np.bincount(instances.ravel())[1:].tolist() == [240, 240]


def test_a_midrib_that_passes_for_an_edge_does_not_split_a_leaf():
    assert np.bincount(two_squares([(0, 0, 40, 20), (1, 0, 40, 19)]).ravel()).max() == 480


def test_halves_that_meet_with_no_notch_are_one_leaf():
    assert len(np.unique(two_squares([(0, 0, 20, 20), (20, 0, 40, 20)], staggered=False))) == 1


@pytest.mark.parametrize(
    ("colour", "left", "leaves"), [(STRAW, 20, 1), (GREEN, 20, 2), (STRAW, 5, 2)]
)
def test_a_brown_part_inside_a_leaf_is_its_lesion(colour, left, leaves):
    instances = np.pad(np.ones((30, 30), np.int32), 10)
    instances[20:30, left : left + 10] = 2
    absorb_lesions(instances, np.uint8([(255, 255, 255), GREEN, colour])[instances])
    assert len(np.unique(instances)) - 1 == leaves


@pytest.fixture(scope="module")
def model():
    return CascadeInferencer("builtin:leaf")


def bench(colour=(215, 215, 220)):
    return np.full((*SIZE[::-1], 3), colour, np.uint8)


def add_leaf(photo, centre, length=560, dead_from=SIZE[0], light=1):
    """Returns the leaf's mask. It is dead to the right of `dead_from`."""
    rng = np.random.default_rng(1)
    outline = leaf_polygon(rng, np.array(centre), length, 0)
    blade = np.full(photo.shape, light * np.array(GREEN), np.float32)
    cv2.polylines(blade, veins_of(outline), False, [1.25 * value for value in GREEN], 2)
    blade[:, dead_from:] *= np.divide(STRAW, GREEN)
    mask = cv2.fillPoly(np.zeros(SIZE[::-1], np.uint8), [outline], 1) > 0
    photo[mask] = to_pixels(blade * (1 + 0.07 * fractal_noise(rng, SIZE, 0.8))[..., None])[mask]
    return mask


@pytest.mark.parametrize("backdrop", [(250, 250, 250), (20, 20, 20), (170, 60, 30), (40, 30, 170)])
def test_a_dead_half_counts_as_disease_on_any_backdrop_and_gets_no_name(model, backdrop):
    photo = bench(backdrop)
    mask = add_leaf(photo, (450, 300), dead_from=450)
    (leaf,) = model(photo).leaves
    assert leaf.leaf_area_px == pytest.approx(mask.sum(), rel=0.05)
    assert leaf.severity_pct == pytest.approx(100 * mask[:, 450:].sum() / mask.sum(), abs=4)
    assert leaf.disease is None


@pytest.mark.parametrize("name", ["builtin:leaf", "builtin:coffee"])
@pytest.mark.parametrize(("colour", "diseased"), [((30, 70, 130), 1), ((215, 215, 220), 0)])
def test_a_smooth_brown_disc_is_a_lesion_and_one_of_backdrop_is_not(name, colour, diseased):
    photo = bench()
    mask = add_leaf(photo, (450, 300))
    cv2.circle(photo, (500, 300), 45, colour, -1)
    (leaf,) = CascadeInferencer(name)(photo).leaves
    assert leaf.severity_pct == pytest.approx(diseased * 100 * np.pi * 45**2 / mask.sum(), abs=1.2)


@pytest.mark.parametrize("skin", [(40, 60, 100), (110, 145, 195), (175, 195, 240)])
def test_a_finger_and_a_coin_are_neither_leaf_nor_lesion(model, skin):
    photo = bench()
    add_leaf(photo, (450, 250))
    cv2.line(photo, (430, 380), (380, 700), skin, 70)
    cv2.circle(photo, (760, 480), 55, (45, 85, 160), -1)
    (leaf,) = model(photo).leaves
    assert leaf.severity_pct < 1 and not leaf.leaf_mask[380, 430]


def test_overlapping_leaves_and_a_small_one_each_get_a_row(model):
    photo = bench()
    add_leaf(photo, (330, 190), 480, light=0.7)
    add_leaf(photo, (400, 380), 480)
    add_leaf(photo, (790, 520), 110)
    assert len(model(photo).leaves) == 3


@pytest.mark.parametrize("name", ["builtin:leaf", "builtin:coffee"])
def test_a_desk_has_no_leaf(name):
    photo = bench((90, 130, 180))
    cv2.rectangle(photo, (80, 60), (420, 500), (245, 245, 245), -1)
    cv2.putText(photo, "Plot 12", (110, 200), cv2.FONT_HERSHEY_SIMPLEX, 2, (30, 30, 30), 3)
    cv2.circle(photo, (680, 200), 90, (40, 40, 40), -1)
    cv2.line(photo, (520, 520), (820, 400), (150, 60, 20), 18)
    assert CascadeInferencer(name)(photo).leaves == ()


@pytest.mark.parametrize(
    ("result", "prediction", "flags"),
    [
        ({}, {}, []),
        ({"score": 0.85}, {}, ["uncertain"]),
        ({"uncertainty": 0.6}, {}, ["ambiguous"]),
        ({}, {"covered_share": 0.5}, ["hidden"]),
    ],
)
def test_an_unsure_or_covered_leaf_is_flagged(result, prediction, flags):
    areas = {"leaf_area_px": 10_000, "lesion_areas_px": {"lesion": 6000}}
    leaf = LeafResult(box_xyxy=(50, 50, 150, 150), photo_size=SIZE, **areas, **result)
    crop = np.random.default_rng(0).integers(0, 255, (64, 64, 3), np.uint8)
    seen = LeafPrediction(
        bounds=None, score=1, crop=crop, inside=crop[..., 0] * 0 + 1, frame=None, **prediction
    )
    assert list(flags_of(leaf, seen, from_detector=False, told_apart=True)) == flags
