import cv2
import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from mm_leafdisease.tool.cascade.ood import OODDetector
from mm_leafdisease.tool.imaging.crops import Sizing, leaf_view
from mm_leafdisease.tool.imaging.frame import Frame
from mm_leafdisease.tool.structures import CellMask

quick = settings(max_examples=40, derandomize=True, deadline=None, database=None)


@quick
@given(st.floats(0, 180), st.integers(30, 140), st.integers(12, 100), st.integers(-50, 50))
def test_a_leaf_that_is_cropped_and_pasted_back_is_where_it_was(angle, length, width, shift):
    mask = np.zeros((401, 533), np.uint8)
    cv2.ellipse(mask, ((266 + shift, 200 - shift), (2 * length, 2 * width), angle), 255, -1)
    photo = Frame.of_photo((533, 401), mask)
    crop = leaf_view(mask, photo, Sizing(256))
    pasted = photo.take(crop.shrink(mask, photo), crop) > 127
    assert np.count_nonzero(pasted != (mask > 0)) < 0.01 * np.count_nonzero(mask)
    assert np.abs(np.argwhere(pasted).mean(0) - np.argwhere(mask).mean(0)).max() < 0.1


@quick
@given(st.integers(1, 40), st.integers(1, 40), st.sampled_from([1, 2, 4, 8]), st.integers(0, 99))
def test_areas_are_those_of_the_pasted_mask(width, height, cell_px, seed):
    shape = (-(-height // cell_px), -(-width // cell_px))
    cells = np.random.default_rng(seed).integers(0, 3, shape, np.uint8)
    mask = CellMask(cells=cells, box_xyxy=(8, 16, 8 + width, 16 + height), cell_px=cell_px)
    pasted = np.zeros((60, 60), np.uint8)
    mask.paste_into(pasted)
    assert [mask.area_px(1), mask.area_px(2)] == [(pasted == 1).sum(), (pasted == 2).sum()]


def test_norms_accept_new_leaves_like_the_old_and_refuse_others():
    rng = np.random.default_rng(0)
    mixing = rng.normal(size=(8, 100))

    def leaves(count):
        return rng.normal(size=(count, 8)) @ mixing + rng.normal(0, 0.1, (count, 100))

    norms = OODDetector.from_bytes(OODDetector.fit(leaves(60), np.arange(60) % 5).to_bytes())
    assert (norms.distance(leaves(200)) > norms.limit).mean() < 0.05
    assert (norms.distance(leaves(200) + rng.normal(0, 0.5, 100)) > norms.limit).all()
