"""DeepLab v1 (LargeFOV): VGG-16 and one dilated branch."""

_base_ = "_base_/baseline.py"

model = dict(
    backbone=dict(_delete_=True, type="VGG16PoolEncoder", pretrained=True, atrous=True),
    decode_head=dict(type="SummedAtrousHead", in_channels=512, channels=64, dilations=(12,)),
)
optim_wrapper = dict(paramwise_cfg=dict(backbone_lr_mult=0.1))  # VGG has no batch norm.
