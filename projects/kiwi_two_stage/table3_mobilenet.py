"""DeepLabV3+ on MobileNetV2."""

_base_ = "no_axial_attention.py"

model = dict(
    backbone=dict(model_name="mobilenetv2_100.ra_in1k"),
    decode_head=dict(in_channels=320, c1_in_channels=24),
)
