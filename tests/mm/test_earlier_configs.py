"""Model folders hold weights for these architectures, so none of them may ever change."""

import json
from zlib import crc32

import pytest
import safetensors.torch
import torch
from mmengine.config import Config
from mmengine.registry import MODELS, init_default_scope
from mmengine.runner import CheckpointLoader

from mm_leafdisease import config_path, fit
from mm_leafdisease.engine import pretrained_stage, set_input_size
from mm_leafdisease.tool.augmentation.drawn_leaves import write_drawn_leaves
from mm_leafdisease.tool.model_folder import file_name
from mm_leafdisease.utils.registration import config_of_revision

# What `output` gives for revision 1, 2 and so on. The first is from release 0.1.0's own code.
OUTPUTS = {
    "axial_deeplabv3plus.py": [0.827149, 0.827414, 0.213255],
    "leaf_aspp.py": [0.165795, 0.232072],
    "leaf_classifier.py": [0.276567],
    "resnet101_classifier.py": [2.80053],
    "spot_aspp.py": [0.175344, 0.167648, 0.230711],
    "yolox_leaf.py": [1.25344, 0.244245],
    "recipes/field_detector.py": [0.561898],
    "recipes/field_lesions.py": [0.59193],
    "recipes/field_outline.py": [0.539643, 0.575336],
    "recipes/light_classifier.py": [0.276567],
    "recipes/plain_lesions.py": [0.59193],
    "recipes/plain_outline.py": [0.803757, 0.575336],
}


def drawn(name, shape):
    return torch.rand(shape, generator=torch.Generator().manual_seed(crc32(name.encode())))


@torch.no_grad()
def output(cfg):
    """One number from the network, with each weight and the image drawn from its name."""
    init_default_scope(cfg.default_scope)
    with torch.device("meta"):
        model = MODELS.build(cfg.model)
    weights = {}
    for name, tensor in model.state_dict().items():
        values = drawn(name, tensor.shape)
        if tensor.ndim > 1:
            values = (values - 0.5) * (12 / tensor[0].numel()) ** 0.5
        else:
            values += 0.5 if name.endswith(("weight", "running_var")) else -0.5
        weights[name] = values.to(tensor.dtype)
    model.load_state_dict(weights, assign=True)
    image = {"inputs": [255 * drawn("image", (3, 64, 64))]}
    model.data_preprocessor = MODELS.build(cfg.model.data_preprocessor)
    found = model.eval()(model.data_preprocessor(image)["inputs"], mode="tensor")
    found = found if torch.is_tensor(found) else found[1][0]  # YOLOX's finest boxes
    return (found * drawn("found", found.shape)).abs().mean().item()


@pytest.mark.parametrize("name", OUTPUTS)
def test_every_revision_of_a_config_still_builds_its_network(name, tmp_path, monkeypatch):
    monkeypatch.setenv("LEAF_DATA", str(tmp_path))
    assert Config.fromfile(config_path(name)).get("revision", 1) == len(OUTPUTS[name])
    for revision, expected in enumerate(OUTPUTS[name], 1):
        cfg = Config.fromfile(config_path(config_of_revision(name, revision)))
        assert cfg.get("revision", 1) == revision
        assert output(cfg) == pytest.approx(expected, rel=1e-4)


def test_fitting_from_a_first_release_folder_keeps_its_architecture_and_weights(
    tmp_path, monkeypatch
):
    read = Config.fromfile

    def shrunk(*arguments, **options):
        cfg = read(*arguments, **options)
        set_input_size(cfg, 64)
        cfg.model.backbone.update(model_name="test_resnet", pretrained=False)
        cfg.model.decode_head.update(in_channels=96, channels=16, c1_in_channels=32)
        if "neck" in cfg.model:
            cfg.model.neck.update(in_channels=96, out_channels=96, kernel_sizes=(1, 1, 1, 1))
        return cfg

    monkeypatch.setattr(Config, "fromfile", shrunk)
    cfg = Config.fromfile(config_path("_base_/paper_spot_aspp.py"))
    cfg.model.decode_head.dilations = (2, 4, 6, 8)
    init_default_scope("mmseg")
    before = MODELS.build(cfg.model).state_dict()
    content = safetensors.torch.save(before)
    stage = {"view": "cutout", "side": 64, "shape": "stretch", "config": "spot_aspp.py"}
    stage["weights"] = file_name("lesions", ".safetensors", content)
    manifest = {"format": 1, "recipe": "ls-aspp", "lesion_classes": ["lesion"]}
    (tmp_path / "old").mkdir()
    (tmp_path / "old" / stage["weights"]).write_bytes(content)
    (tmp_path / "old/manifest.json").write_text(
        json.dumps(manifest | {"stages": {"lesions": stage}})
    )

    write_drawn_leaves(tmp_path / "labels", 5, seed=8, size=(96, 96))
    new = tmp_path / "new"
    fit(tmp_path / "labels", out=new, recipe="ls-aspp", steps=1, start_from=tmp_path / "old")
    cfg, checkpoint = pretrained_stage(new, "lesions")
    assert cfg.model.decode_head.dilations == (2, 4, 6, 8)
    after = CheckpointLoader.load_checkpoint(checkpoint)["state_dict"]
    key = "decode_head.bottleneck.conv.weight"
    torch.testing.assert_close(after[key].float(), before[key], atol=5e-3, rtol=0)
