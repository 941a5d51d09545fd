"""The FCN baseline: FCN-8s on VGG-16."""

_base_ = "_base_/baseline.py"

model = dict(
    backbone=dict(_delete_=True, type="VGG16PoolEncoder", pretrained=True),
    decode_head=dict(
        type="FCN8sHead", in_channels=(256, 512, 512), in_index=(0, 1, 2), channels=64
    ),
)
optim_wrapper = dict(paramwise_cfg=dict(backbone_lr_mult=0.1))  # VGG has no batch norm.
