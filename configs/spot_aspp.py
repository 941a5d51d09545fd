"""Spot-ASPP, the cucumber paper's second stage: lesions on a cut-out leaf."""

_base_ = ["_base_/paper_spot_aspp.py", "_base_/fine_tuning.py"]

from mm_leafdisease.engine import set_input_size

set_input_size(_base_, 320)
revision = 3  # of the architecture: see earlier/README.md
model = dict(
    backbone=dict(_base_.resnet18, output_stride=16, out_indices=(1, 4)),
    decode_head=dict(in_channels=512, channels=64, c1_in_channels=64),
)
optim_wrapper = _base_.muon
param_scheduler = [_base_.warm_up, _base_.linear_decay]
train_cfg = dict(max_iters=1000, val_interval=500)
default_hooks = dict(checkpoint=dict(interval=500))
