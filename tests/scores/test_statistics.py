"""Values worked out by hand, or by R 4.2.2 (lm, and epi.ccc of epiR 2.0.57)."""

import numpy as np
import pytest
from pytest import approx

from mm_leafdisease.errors import InputError
from mm_leafdisease.tool.severity.agreement import agreement
from mm_leafdisease.tool.severity.progress_curve import curve_areas
from mm_leafdisease.tool.severity.scales import parse_scale
from mm_leafdisease.tool.trial.block_model import BlockModel, holm, t_95


def test_agreement_by_hand():
    found = agreement([0, 2, 5, 10, 20, 40], [1, 3, 4, 13, 24, 47])
    assert (found.ccc, found.r, found.bias_factor) == approx((0.9719762, 0.9979781, 0.9739455))
    assert (found.bias, found.bias_sd) == approx((2.5, 2.8106939))
    assert (found.mae, found.rmse) == approx((2.8333333, 3.5823642))
    assert (found.limit_low, found.limit_high) == approx((-3.00896, 8.00896))


@pytest.mark.parametrize(
    ("truth", "measured", "expected"),
    [
        (
            [0, 2, 5, 10, 20, 40],
            [1, 3, 4, 13, 24, 47],
            (0.9719762222, 0.9026271038, 0.9921388658, 1.172860874, 0.1674099565, 0.973945491),
        ),
        (
            [0, 0, 1.5, 3, 8, 12.5, 30, 55, 70, 4],
            [0.4, 0, 4, 1, 2, 15, 18, 31, 52, 9],
            (0.868293187, 0.7147216456, 0.9419906024, 0.6713547963, -0.2640802107, 0.8966122985),
        ),
    ],
)
def test_concordance_equals_epir(truth, measured, expected):
    a = agreement(truth, measured)
    found = a.ccc, a.ccc_low, a.ccc_high, a.scale_shift, a.location_shift, a.bias_factor
    assert found == approx(expected, abs=1e-9)


def test_agreement_is_unknown_where_the_pairs_cannot_tell():
    assert agreement([], []).mae is None
    assert (agreement([3], [5]).mae, agreement([3], [5]).bias_sd) == (2, None)
    assert agreement([0, 0, 0], [0, 1, 0]).ccc is None
    blind = agreement([0, 5, 9], [0, 0, 0])
    assert (blind.ccc, blind.r, blind.ccc_low) == (0, None, None)
    perfect = agreement([0.1, 5, 9], [0.1, 5, 9])
    assert (perfect.ccc, perfect.ccc_low, perfect.ccc_high) == approx((1, 1, 1))
    unrelated = agreement([1, 2, 3, 4], [1, 2, 2, 1])
    assert unrelated.ccc_low < unrelated.ccc == 0 < unrelated.ccc_high


def test_grades():
    severities = [0, 0.09, 0.1, 2.9, 3, 11, 49, 86.9, 87.5, 99.9, 100]
    scale = parse_scale("Horsfall-Barratt")
    assert list(map(scale.grade, severities)) == [0, 0, 1, 1, 2, 3, 5, 7, 8, 10, 11]
    coffee = parse_scale("0.1, 5, 10, 15")
    assert coffee == parse_scale("bracol") == parse_scale("0,5,10,15")
    assert list(map(coffee.grade, [0.05, 2, 7, 12, 80])) == [0, 1, 2, 3, 4]
    assert coffee.severity_index([0, 2, 2, 80]) == 100 * 6 / 16
    assert parse_scale("bracol", healthy_below_pct=1).grade(0.5) == 0


@pytest.mark.parametrize("text", ["", "coffee", "5,3", "5,5", "-1,5", "5,120", "nan"])
def test_bad_scale_is_refused(text):
    with pytest.raises(InputError, match="rising percentages"):
        parse_scale(text)


def test_areas_under_the_curve():
    assert tuple(vars(curve_areas([14, 21, 28], [40, 80, 90])).values()) == approx(
        (1015, 1470, 0.725, 0.7)
    )
    uneven = curve_areas([0, 2, 10], [0, 10, 20])
    assert (uneven.audpc, uneven.audps) == (130, 180)


def trial(*, blocked=True, lost=None):
    plots = [
        (value, treatment, str(block) if blocked else "")
        for treatment, values in (
            ("control", [30, 42, 35, 51]),
            ("low", [22, 30, 31, 38]),
            ("high", [8, 15, 9, 21]),
        )
        for block, value in enumerate(values)
        if (treatment, block) != lost
    ]
    return BlockModel(*zip(*plots, strict=True))


@pytest.mark.parametrize(
    ("model", "difference", "f", "mean"),
    [
        (trial(), (-9.25, -13.74526411, -4.754735889, 2.368400918e-3), 105.04938, 30.25),
        (trial(blocked=False), (-9.25, -21.01055843, 2.510558428, 0.108905394), 13.11768, 30.25),
        (
            trial(lost=("low", 1)),
            (-8.458333333, -13.87230084, -3.044365827, 1.016030487e-2),
            100.15753,
            31.04166667,
        ),
    ],
)
def test_block_model_equals_r(model, difference, f, mean):
    assert tuple(vars(model.difference("low", "control")).values()) == approx(difference)
    assert model.f_test()[0] == approx(f)
    assert model.mean("low") == approx(mean)


def test_f_test_p_equals_r():
    assert trial().f_test()[1] == approx(2.1404e-05, rel=1e-4)


def test_percent_control_ends_where_a_t_test_of_the_ratio_just_rejects():
    found = trial().percent_control("high", "control")
    assert found.value == approx(100 * (1 - 13.25 / 39.5))
    assert found.low < found.value < found.high
    for end in found.low, found.high:
        ratio = 1 - end / 100
        assert abs(13.25 - ratio * 39.5) / np.sqrt(6.75 / 4 * (1 + ratio**2)) == approx(t_95(6))


def test_percent_control_needs_disease_in_the_control():
    treatments, blocks = "ccctttt", [""] * 7
    clean = BlockModel([0, 0, 0, 1, 2, 3, 4], list(treatments), blocks)
    assert clean.percent_control("t", "c").value is None
    doubtful = BlockModel([0, 0, 3, 1, 2, 3, 4], list(treatments), blocks).percent_control("t", "c")
    assert (doubtful.value, doubtful.low) == (approx(-150), None)


def test_treatments_that_share_no_block_are_not_compared():
    model = BlockModel([1, 2, 8, 9], list("aabb"), list("1122"))
    assert model.difference("a", "b").value is None
    assert model.f_test() == (None, None)


def test_no_replicates_give_no_interval():
    found = BlockModel([1, 4], list("ab"), ["", ""]).difference("b", "a")
    assert (found.value, found.low, found.p) == (approx(3), None, None)


def test_holm():
    assert holm([0.04, 0.01, 0.03, 0.9]) == approx([0.09, 0.04, 0.09, 0.9])
    assert holm([]) == []
