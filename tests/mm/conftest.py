import runpy
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

REPO = Path(__file__).parents[2]

TINY_SEGMENTOR = f"""
_base_ = "{REPO.as_posix()}/projects/ls_aspp/spot_aspp_published.py"
from mm_leafdisease.engine.input_size import set_input_size
set_input_size(_base_, 32)
model = dict(
    backbone=dict(model_name="test_resnet"),
    decode_head=dict(in_channels=96, channels=8, c1_in_channels=32, c1_channels=4),
)
train_dataloader = dict(batch_size=2)
train_cfg = dict(max_iters=4, val_interval=2)
default_hooks = dict(checkpoint=dict(interval=2, save_best="mIoU"))
param_scheduler = [dict(type="NoisyLinearCosineLR", by_epoch=False)]
"""
TINY_DETECTOR = f"""
_base_ = "{REPO.as_posix()}/projects/kiwi_two_stage/yolox_published.py"
from mm_leafdisease.engine.input_size import set_input_size
set_input_size(_base_, 64)
model = dict(
    backbone=dict(widen_factor=0.125),
    neck=dict(in_channels=[32, 64, 128], out_channels=16),
    bbox_head=dict(in_channels=16, feat_channels=16, stacked_convs=1),
    test_cfg=dict(score_thr=0.0),
)
train_dataloader = dict(batch_size=2, num_workers=0)
"""


@pytest.fixture(scope="session", autouse=True)
def registered():
    from mm_leafdisease import register_all

    register_all()


@pytest.fixture
def leaf_data(leaf_dataset, monkeypatch):
    monkeypatch.setenv("LEAF_DATA", str(leaf_dataset))
    return leaf_dataset


@pytest.fixture(scope="session")
def run_script(leaf_dataset):
    """Run a script as its own main program, but without importing torch again."""

    def run(script, *arguments, data=leaf_dataset):
        script = REPO / script
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(sys, "argv", [str(script), *map(str, arguments)])
            patch.setattr(sys, "path", [str(script.parent), *sys.path])
            patch.setenv("LOCAL_RANK", "0")
            patch.setenv("LEAF_DATA", str(data))
            runpy.run_path(str(script), run_name="__main__")

    return run


def _trained(folder, config_text, run_script, *arguments):
    config = folder / "tiny.py"
    config.write_text(config_text)
    work_dir = folder / "run"
    run_script("tools/train.py", config, "--work-dir", work_dir, *arguments)
    checkpoint = Path((work_dir / "last_checkpoint").read_text())
    return SimpleNamespace(
        config=config, work_dir=work_dir, dumped=work_dir / "tiny.py", checkpoint=checkpoint
    )


@pytest.fixture(scope="session")
def segmentor(tmp_path_factory, run_script):
    """Spot-ASPP's config with a tiny network, trained for 4 steps by tools/train.py."""
    return _trained(tmp_path_factory.mktemp("segmentor"), TINY_SEGMENTOR, run_script)


@pytest.fixture(scope="session")
def detector(tmp_path_factory, run_script):
    """The detector's config with a tiny network. Only max_iters is changed, as users do."""
    folder = tmp_path_factory.mktemp("detector")
    return _trained(folder, TINY_DETECTOR, run_script, "--cfg-options", "train_cfg.max_iters=12")
