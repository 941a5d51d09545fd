"""DeepLabV3+ on ResNet-50, which the paper does not try."""

_base_ = "no_axial_attention.py"

model = dict(
    backbone=dict(model_name="resnet50.a1_in1k"),
    decode_head=dict(in_channels=2048, c1_in_channels=256),
)
