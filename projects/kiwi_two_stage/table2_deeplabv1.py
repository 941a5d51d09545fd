"""DeepLab v1 (LargeFOV): VGG-16 and one dilated branch."""

_base_ = "../../configs/_base_/kiwifruit.py"

model = dict(
    backbone=dict(type="VGG16PoolEncoder", pretrained=True, atrous=True),
    decode_head=dict(
        type="SummedAtrousHead", in_channels=512, channels=1024, dilations=(12,), dropout_ratio=0.5
    ),
)
optim_wrapper = dict(optimizer=dict(lr=0.001))  # DeepLab's rate: VGG has no batch norm.
