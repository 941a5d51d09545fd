"""The kiwifruit paper's last step on ResNet-18: the disease, from a leaf's box."""

_base_ = ["resnet101_classifier.py", "_base_/fine_tuning.py"]

model = dict(
    backbone=dict(_base_.resnet18, out_indices=(4,)),
    decode_head=dict(in_channels=512, channels=512),
)
train_dataloader = dict(batch_size=8, num_workers=0)
custom_hooks = [dict(type="MixedPrecisionHook")]
optim_wrapper = dict(_base_.muon, paramwise_cfg=dict(backbone_lr_mult=0.2))
param_scheduler = [_base_.warm_up, _base_.linear_decay]
train_cfg = dict(max_iters=500)
