"""Choosing a correction from ratings, on leaves given as pixels and logits."""

import numpy as np
import pytest

from mm_leafdisease.tool.adaptation import choice
from mm_leafdisease.tool.adaptation.choice import RatedSample, choose_correction
from mm_leafdisease.tool.adaptation.samples import Sample
from mm_leafdisease.tool.adaptation.weights import UNCORRECTED

GREEN, BROWN, WHITE = (0, -3, 3), (-1, 1.5, 3), (3.5, -0.5, 0.5)  # (L* − 50, a*, b*) ÷ 10
SEVERITIES = np.array([1.0, 3, 6, 12, 20, 35])
NETWORKS = {
    "blind": lambda sick, rng: np.full(len(sick), -8),
    "marks everything": lambda sick, rng: np.full(len(sick), 8),
    "at random": lambda sick, rng: rng.normal(rng.uniform(-6, 0), 2, len(sick)),
    "right": lambda sick, rng: np.where(sick, 6, -6),
}


def leaf(severity, colour, network, pixels=1000):
    rng = np.random.default_rng(round(severity))
    sick = np.arange(pixels) < severity * pixels / 100
    lab = np.where(sick[:, None], colour, GREEN) + rng.normal(0, 0.25, (pixels, 3))
    rows = np.c_[NETWORKS[network](sick, rng), lab, np.ones(pixels)]
    return Sample(rows.astype("f4"), np.full(pixels, 100 / pixels, "f4"))


def choose(leaves, ratings, unrated=()):
    rated = [
        RatedSample(
            photo=str(number),
            leaf=None,
            sample=sample,
            rating_pct=rating,
            before_pct=sample.severity_pct(UNCORRECTED),
        )
        for number, (sample, rating) in enumerate(zip(leaves, ratings, strict=True))
    ]
    photos = [each.binned for each in (*leaves, *unrated)]
    return choose_correction(rated, photos, None, own_crop=False)


@pytest.mark.parametrize("colour", [BROWN, WHITE])
@pytest.mark.parametrize("network", ["blind", "marks everything", "at random"])
def test_six_ratings_overrule_a_network_that_is_of_no_use(network, colour):
    weights = choose([leaf(each, colour, network) for each in SEVERITIES], SEVERITIES).weights
    for unseen in 0, 9, 60:
        found = leaf(unseen, colour, network).severity_pct(weights)
        assert found == pytest.approx(unseen, abs=0.5, rel=0.05)


@pytest.mark.parametrize("seed", range(3))
def test_careless_ratings_do_not_spoil_a_network_that_is_right(seed):
    ratings = SEVERITIES * np.random.default_rng(seed).lognormal(0, 0.3, len(SEVERITIES))
    weights = choose([leaf(each, BROWN, "right") for each in SEVERITIES], ratings).weights
    found = leaf(9, BROWN, "right").severity_pct(UNCORRECTED if weights is None else weights)
    assert found == pytest.approx(9, abs=1.5)


def test_leaves_all_rated_healthy_read_healthy():
    weights = choose([leaf(each, GREEN, "at random") for each in SEVERITIES], [0] * 6).weights
    assert leaf(9, GREEN, "at random").severity_pct(weights) < 0.5


def test_ratings_do_not_overrule_the_network_on_a_kind_of_leaf_that_was_not_rated():
    leaves = [leaf(each, BROWN, "right") for each in SEVERITIES]
    for sample in leaves:  # it takes a twentieth of each leaf for lesions, but is in doubt
        sample.features[-50:, 0] = 1
    yellowed = leaf(30, BROWN, "right")
    yellowed.features[:, 0] = -8
    weights = choose(leaves, SEVERITIES, [yellowed]).weights
    assert leaves[2].severity_pct(weights) == pytest.approx(SEVERITIES[2], abs=0.5)
    assert yellowed.severity_pct(weights) < 3


def test_more_ratings_than_are_fitted_are_all_scored(monkeypatch):
    monkeypatch.setattr(choice, "MAX_FITTED", 4)
    chosen = choose([leaf(each, BROWN, "blind") for each in SEVERITIES], SEVERITIES)
    assert chosen.after_pct == pytest.approx(SEVERITIES, abs=0.5, rel=0.05)
