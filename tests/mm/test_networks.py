import io
from itertools import product

import numpy as np
import pytest
import torch
from mmengine.registry import MODELS
from mmengine.runner.checkpoint import load_state_dict
from mmengine.structures import PixelData
from mmseg.models import DepthwiseSeparableASPPHead
from mmseg.structures import SegDataSample
from torch import nn

from mm_leafdisease import InputError
from mm_leafdisease.models.layers.axial_attention import AxialAttention, AxialBlock
from mm_leafdisease.models.layers.cbam import LeafCBAM, LeafChannelAttention

HEADS = ["LeafDecoderHead", "ASPPDecoderHead", "CBAMASPPHead", "AxialDeepLabHead"]
STOCK = {
    "in_channels": 12,
    "in_index": 1,
    "channels": 16,
    "c1_in_channels": 6,
    "c1_channels": 4,
    "num_classes": 3,
    "norm_cfg": {"type": "BN"},
}


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def head(kind, **options):
    return MODELS.build({"type": kind, **STOCK, **options})


def maps(batch=1):
    return torch.randn(batch, 6, 19, 27), torch.randn(batch, 12, 5, 7)


def reach(module, channels):
    """The column offsets of the inputs that the middle output of `module` depends on."""
    for layer in module.modules():
        if isinstance(layer, nn.Conv2d):
            nn.init.constant_(layer.weight, 0.1)  # No ReLU is then ever shut.
    features = torch.ones(1, channels, 41, 41, requires_grad=True)
    module.eval()(features)[0, :, 20, 20].sum().backward()
    return (features.grad[0].sum(dim=(0, 1)).nonzero()[:, 0] - 20).tolist()


@pytest.mark.parametrize("kind", HEADS)
@pytest.mark.parametrize("c1_in_channels", [6, 0])
def test_heads_train_on_one_odd_photo_and_use_every_weight(kind, c1_in_channels):
    model = head(kind, c1_in_channels=c1_in_channels, dropout_ratio=0).train()
    logits = model(maps())
    assert logits.shape == ((1, 3, 19, 27) if c1_in_channels else (1, 3, 5, 7))
    logits.square().sum().backward()
    assert [name for name, weights in model.named_parameters() if weights.grad is None] == []


def test_the_baseline_head_is_mmsegs_deeplabv3plus():
    stock, ours = DepthwiseSeparableASPPHead(**STOCK).eval(), head("ASPPDecoderHead").eval()
    ours.load_state_dict(stock.state_dict())
    inputs = maps(2)
    torch.testing.assert_close(ours(inputs), stock(inputs))


@pytest.mark.parametrize("kind", HEADS)
def test_heads_refuse_weights_for_another_class_count(kind):
    with pytest.raises(InputError, match="has 5 classes, but the config has 3"):
        load_state_dict(head(kind), head(kind, num_classes=5).state_dict())


@pytest.mark.parametrize("kind", ["CBAMASPPHead", "AxialDeepLabHead"])
def test_a_papers_head_is_deeplabv3plus_with_its_attention_after_the_aspp(kind):
    ours = head(kind).eval()
    plain = head("ASPPDecoderHead", dilations=ours.dilations).eval()
    plain.load_state_dict(ours.state_dict(), strict=False)
    block = {
        "CBAMASPPHead": LeafCBAM(16),
        "AxialDeepLabHead": AxialBlock(16, heads=8, span=32, **ours.layer_cfg),
    }[kind].eval()
    block.load_state_dict(ours.attention.state_dict())
    inputs = maps(2)
    assert not torch.allclose(ours(inputs), plain(inputs), atol=1e-4)
    plain.bottleneck.register_forward_hook(lambda module, given, output: block(output))
    torch.testing.assert_close(ours(inputs), plain(inputs))


def test_leaf_aspp_has_attention_on_every_branch_and_in_its_decoder():
    neck = MODELS.build({"type": "MRANeck", "in_channels": 12, "out_channels": 12})
    model, inputs = nn.Sequential(neck, head("LeafDecoderHead")).eval(), maps()
    gates = [layer for layer in model.modules() if isinstance(layer, LeafChannelAttention)]
    assert len(gates) == 4 + 1 + 1
    for gate in gates:
        before = model(inputs)
        nn.init.constant_(gate.score[2].bias, 100)  # wide open
        assert not torch.equal(model(inputs), before)


@pytest.mark.parametrize("batch", [1, 2])
def test_a_frozen_batch_norm_stays_frozen_and_a_live_one_live(batch):
    model = head("ASPPDecoderHead").train()
    norm = model.image_pool[1].bn
    model(maps(batch))
    assert norm.training
    norm.eval()
    before = norm.running_mean.clone()
    model(maps(batch))
    assert not norm.training
    assert torch.equal(norm.running_mean, before)


def test_the_light_head_sums_losses_that_share_a_name():
    losses = [{"type": "LeafCrossEntropyLoss", "loss_weight": weight} for weight in (1, 2)]
    options = {"in_channels": [4], "widths": [4], "num_classes": 2, "loss_decode": losses}
    light = MODELS.build({"type": "LightHead", **options})
    sample = SegDataSample(gt_sem_seg=PixelData(data=torch.ones(1, 2, 2, dtype=torch.long)))
    found = light.loss_by_feat(torch.zeros(1, 2, 2, 2), [sample])
    assert found == {"loss_ce": pytest.approx(3 * np.log(2))}


def test_spot_aspp_has_a_1x1_branch_and_four_that_reach_2_4_6_and_8():
    reaches = [reach(branch, 12) for branch in head("CBAMASPPHead").aspp_modules]
    assert reaches == [[0], *([-d, 0, d] for d in (2, 4, 6, 8))]


def test_mra_branches_reach_as_their_kernel_and_dilation_say():
    neck = MODELS.build({"type": "MRANeck", "in_channels": 2, "out_channels": 3, "attention": None})
    for branch, radius, rate in zip(neck.branches, (0, 1, 2, 3), (1, 3, 3, 5), strict=True):
        taps = {tap + near for tap in (-rate, 0, rate) for near in range(-radius, radius + 1)}
        assert reach(branch, 2) == sorted(taps)


def test_mra_replaces_the_last_map_and_adds_one_residual_to_every_branch():
    neck = MODELS.build({"type": "MRANeck", "in_channels": 12, "out_channels": 8})
    fine, deep = maps()
    first, last = neck.train()((fine, deep))
    assert first is fine
    assert last.shape == (1, 8, 5, 7)
    for branch in neck.eval().branches:
        branch.register_forward_hook(lambda module, inputs, output: output * 0)
    expected = neck.merge(neck.residual(deep).repeat(1, 4, 1, 1))
    torch.testing.assert_close(neck((deep,))[0], expected)


def test_cbam_weighs_channels_then_positions():
    cbam, features = LeafCBAM(8), torch.randn(2, 8, 5, 6)
    mlp = cbam.channel.score
    pooled = [pool(1)(features).flatten(1) for pool in (nn.AdaptiveAvgPool2d, nn.AdaptiveMaxPool2d)]
    by_channel = features * torch.sigmoid(mlp(pooled[0]) + mlp(pooled[1]))[..., None, None]
    summary = torch.cat([by_channel.mean(1, keepdim=True), by_channel.max(1, True).values], 1)
    assert cbam.spatial.kernel_size == (7, 7)
    torch.testing.assert_close(cbam(features), by_channel * torch.sigmoid(cbam.spatial(summary)))


@torch.no_grad()
def test_axial_attention_equals_a_plain_loop():
    heads, height, width = 2, 3, 5
    attention = AxialAttention(8, heads=heads, span=width, norm_cfg=None)
    features = torch.randn(1, 8, height, width)
    projected = attention.project(features)[0].reshape(heads, 8, height, width)
    expected = torch.zeros(heads, 4, height, width)
    for g, row, o in product(range(heads), range(height), range(width)):
        q = projected[g, :2, row, o]
        logits, values = [], []
        for p in range(width):
            k, v = projected[g, 2:4, row, p], projected[g, 4:, row, p]
            r = attention.positions[:, p - o + width - 1]
            logits.append((q @ k + q @ r[:2] + k @ r[2:4]) / 2**0.5)
            values.append(v + r[4:])
        expected[g, :, row, o] = torch.stack(logits).softmax(0) @ torch.stack(values)
    torch.testing.assert_close(attention(features)[0], expected.flatten(0, 1))


def test_axial_attention_sees_its_row_and_the_block_sees_everything():
    def seen(module):
        features = torch.randn(1, 32, 6, 9, requires_grad=True)
        module(features)[0, :, 2, 3].sum().backward()
        return features.grad[0].abs().sum(dim=0) > 0

    row = seen(AxialAttention(32, heads=2, span=4, norm_cfg=None))
    assert row[2].all()
    assert row.sum() == 9
    assert seen(AxialBlock(32, heads=2, span=4, norm_cfg=None, act_cfg=None)).all()


def test_deeplabs_vgg_stays_at_stride_8_and_its_branches_are_summed():
    vgg = MODELS.build({"type": "VGG16PoolEncoder", "pretrained": False, "atrous": True})
    assert [tuple(found.shape[1:]) for found in vgg(torch.zeros(1, 3, 32, 48))] == [
        (256, 4, 6),
        (512, 4, 6),
        (512, 4, 6),
    ]
    v2 = {"type": "SummedAtrousHead", "in_channels": 2, "channels": 3, "num_classes": 3}
    branches = MODELS.build({**v2, "dilations": (6, 12)}).branches
    assert [reach(branch, 2) for branch in branches] == [[-6, 0, 6], [-12, 0, 12]]


def test_a_shut_attention_gate_hides_the_skip():
    options = {"in_channels": (6, 12), "in_index": (0, 1), "widths": (4,), "num_classes": 3}
    unet = MODELS.build({"type": "UNetDecoderHead", "attention_gates": True, **options}).eval()
    fine, deep = maps()
    assert not torch.allclose(unet((fine, deep)), unet((-fine, deep)))
    nn.init.constant_(unet.gates[0].score.bias, -100)
    torch.testing.assert_close(unet((fine, deep)), unet((-fine, deep)))


def test_pretrained_weights_are_fetched_only_for_training_and_never_skipped(tmp_path):
    def encoder(**options):
        config = {"type": "TimmEncoder", "model_name": "test_resnet", "pretrained": True}
        return MODELS.build({**config, **options})

    file = tmp_path / "weights.pth"
    waiting = encoder(pretrained_cfg_overlay={"file": str(file)})
    with pytest.raises(InputError, match=r"model\.backbone\.pretrained=False"):
        waiting.init_weights()
    source = encoder().network
    torch.save(source.state_dict(), file)
    loaded = encoder(pretrained_cfg_overlay={"file": str(file)})
    loaded.init_weights()
    assert torch.equal(loaded.network.layer1[0].conv1.weight, source.layer1[0].conv1.weight)


def test_each_training_batch_gets_one_kind_of_augmentation():
    preprocessor = MODELS.build({"type": "OneKindAugPreProcessor", "size": (4, 4)})
    mask = torch.arange(16).reshape(1, 4, 4)
    image = (mask + torch.tensor([60, 100, 140])[:, None, None]).byte()

    def kind(changed, sample):
        if not torch.equal(sample.gt_sem_seg.data, mask):
            assert torch.equal(changed[:1] - 60, sample.gt_sem_seg.data.float())
            return "flip"
        return "colour" if changed.flatten(1).diff().std() < 1e-3 else "noise"

    kinds = set()
    for _ in range(20):
        samples = [SegDataSample(gt_sem_seg=PixelData(data=mask)) for _ in range(4)]
        batch = preprocessor({"inputs": [image] * 4, "data_samples": samples}, training=True)
        kinds.add(tuple(set(map(kind, batch["inputs"], batch["data_samples"]))))
    assert kinds == {("flip",), ("colour",), ("noise",)}
    assert torch.equal(preprocessor({"inputs": [image]})["inputs"][0], image.float())


@pytest.mark.parametrize("kind", ["LeafDecoderHead", "CBAMASPPHead", "AxialDeepLabHead"])
@pytest.mark.filterwarnings("ignore::torch.jit.TracerWarning", "ignore::DeprecationWarning")
def test_necks_and_heads_give_the_same_answers_from_onnx(kind):
    import onnxruntime

    neck = MODELS.build({"type": "MRANeck", "in_channels": 12, "out_channels": 12})
    model, inputs, file = nn.Sequential(neck, head(kind)).eval(), maps(2), io.BytesIO()
    torch.onnx.export(model, (inputs,), file, input_names=["fine", "deep"], dynamo=False)
    session = onnxruntime.InferenceSession(file.getvalue())
    (logits,) = session.run(None, {"fine": inputs[0].numpy(), "deep": inputs[1].numpy()})
    np.testing.assert_allclose(logits, model(inputs).detach(), atol=1e-4)
