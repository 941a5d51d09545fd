import math

import pytest
import torch
from mmengine.registry import MODELS
from torch.nn import functional

LOSSES = ["AdaptiveSinLoss", "LeafCrossEntropyLoss", "LeafDiceLoss", "LeafFocalLoss"]


def build(kind, **options):
    return MODELS.build({"type": kind, **options})


def one_pixel(p, classes=3):
    """Logits that give the true class, 1, the probability p."""
    probabilities = torch.full((1, classes, 1, 1), (1 - p) / (classes - 1))
    probabilities[:, 1] = p
    return probabilities.log(), torch.ones(1, 1, 1, dtype=torch.long)


def random_batch():
    torch.manual_seed(0)
    target = torch.randint(3, (2, 5, 7))
    target[0, :2] = 255
    return torch.randn(2, 3, 5, 7, requires_grad=True), target


@pytest.mark.parametrize("classes", [2, 5])
@pytest.mark.parametrize(("p", "value"), [(0.01, 4.5591193), (0.5, 0.3608347), (0.9, 0.0228288)])
def test_adaptive_loss_has_the_papers_values(p, value, classes):
    assert build("AdaptiveSinLoss")(*one_pixel(p, classes)).item() == pytest.approx(value, rel=1e-5)


def test_gradient_flows_through_the_adaptive_factor():
    logits, target = one_pixel(0.5, 2)
    build("AdaptiveSinLoss")(logits.requires_grad_(), target).backward()
    by_p = math.cos(0.5) * math.log(0.5) - (1 - math.sin(0.5)) / 0.5
    assert logits.grad[0, 1].item() == pytest.approx(by_p * 0.25, rel=1e-5)


def test_focal_loss_by_hand():
    assert build("LeafFocalLoss")(*one_pixel(0.8)).item() == pytest.approx(
        -0.04 * math.log(0.8), rel=1e-5
    )
    halved = build("LeafFocalLoss", gamma=0, alpha=0.5, loss_weight=3)
    assert halved(*one_pixel(0.8)).item() == pytest.approx(-1.5 * math.log(0.8), rel=1e-5)


@pytest.mark.parametrize("reduction", ["mean", "sum", "none"])
def test_weighted_cross_entropy_equals_torchs_with_ignored_pixels(reduction):
    logits, target = random_batch()
    weights = [0.2, 1.0, 3.0]
    expected = functional.cross_entropy(
        logits, target, torch.tensor(weights), ignore_index=255, reduction=reduction
    )
    loss = build("LeafCrossEntropyLoss", class_weight=weights, reduction=reduction)
    torch.testing.assert_close(loss(logits, target), expected)


def test_dice_scores_each_class_so_that_a_missed_spot_counts():
    target = torch.zeros(1, 10, 10, dtype=torch.long)
    target[0, 0, :4] = 1
    all_background = torch.tensor([30.0, 0.0]).reshape(1, 2, 1, 1).expand(1, 2, 10, 10)
    expected = ((1 - 193 / 197) + (1 - 1 / 5)) / 2
    assert build("LeafDiceLoss")(all_background, target).item() == pytest.approx(expected)
    spots_only = build("LeafDiceLoss", class_weight=[0, 1])
    assert spots_only(all_background, target).item() == pytest.approx(0.8)


@pytest.mark.parametrize("kind", LOSSES)
def test_ignored_pixels_change_nothing_and_get_no_gradient(kind):
    logits, target = random_batch()
    loss = build(kind)(logits, target, weight=None, ignore_index=255)
    loss.backward()
    assert torch.equal(logits.grad.abs().sum(dim=1) > 0, target != 255)
    kept = target != 255
    without = build(kind)(logits.permute(1, 0, 2, 3)[:, kept][None], target[kept][None])
    torch.testing.assert_close(loss, without)


@pytest.mark.parametrize("kind", LOSSES)
def test_a_batch_that_is_all_ignored_gives_zero(kind):
    logits, target = random_batch()
    loss = build(kind, class_weight=[1, 2, 3])(logits, torch.full_like(target, 255))
    loss.backward()
    assert loss.item() == 0
    assert not logits.grad.any()


@pytest.mark.parametrize("kind", LOSSES)
def test_one_channel_means_class_one_and_extreme_logits_stay_finite(kind):
    target = torch.tensor([[[0, 1], [1, 0]]])
    right = (target[:, None] * 400.0 - 200).bfloat16().requires_grad_()
    loss = build(kind, use_sigmoid=True)
    assert loss(right, target).item() == pytest.approx(0, abs=1e-6)
    assert loss(-right, target).item() > 0.5
    (loss(right, target) + loss(-right, target)).backward()
    assert right.grad.isfinite().all()


@pytest.mark.parametrize("kind", LOSSES)
def test_a_pixel_samplers_weights_are_honoured(kind):
    logits, target = random_batch()
    weight = torch.ones(2, 5, 7)
    weight[1] = 0
    build(kind)(logits, target, weight=weight).backward()
    assert logits.grad[0].any()
    assert not logits.grad[1].any()


@pytest.mark.parametrize("options", [{"use_sigmoid": True}, {"class_weight": [1, 2]}])
def test_options_that_do_not_fit_the_head_are_refused(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        build("AdaptiveSinLoss", **options)(*random_batch())
