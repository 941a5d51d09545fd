"""Leaf-ASPP, the cucumber paper's first stage: leaf outlines in a photo."""

_base_ = ["_base_/paper_leaf_aspp.py", "_base_/fine_tuning.py"]

revision = 2  # of the architecture: see earlier/README.md
model = dict(
    backbone=dict(_base_.resnet18, output_stride=16, out_indices=(1, 4)),
    neck=dict(in_channels=512, out_channels=64),
    decode_head=dict(in_channels=64, channels=64, c1_in_channels=64),
)
optim_wrapper = _base_.muon
param_scheduler = [_base_.warm_up, _base_.linear_decay]
train_cfg = dict(max_iters=1000, val_interval=500)
default_hooks = dict(checkpoint=dict(interval=500))
