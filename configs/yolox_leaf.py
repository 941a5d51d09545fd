"""The kiwifruit paper's leaf detector: YOLOX with mosaic and mixup."""

_base_ = ["_base_/paper_yolox.py", "_base_/fine_tuning.py"]

from mm_leafdisease.engine import set_input_size

set_input_size(_base_, 256)
revision = 2  # of the architecture: see earlier/README.md
model = dict(
    data_preprocessor=dict(
        mean=[123.675, 116.28, 103.53], std=[58.395, 57.12, 57.375], bgr_to_rgb=True
    ),
    backbone=dict(_base_.resnet18, out_indices=(2, 3, 4)),
    neck=dict(out_channels=64),
    bbox_head=dict(in_channels=64, feat_channels=64),
)
train_pipeline = _base_.train_dataloader.dataset.pipeline
train_pipeline[1].scaling_ratio_range = (0.5, 1.5)
train_dataloader = dict(batch_size=4, num_workers=0)
optim_wrapper = _base_.muon
auto_scale_lr = dict(base_batch_size=4)
custom_hooks = [dict(type="YOLOXLastPhaseHook", last_share=0.4), dict(type="MixedPrecisionHook")]
param_scheduler = [_base_.warm_up, _base_.linear_decay]
train_cfg = dict(max_iters=1500, val_interval=500)
default_hooks = dict(checkpoint=dict(interval=500))
