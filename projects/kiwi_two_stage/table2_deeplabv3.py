"""DeepLab v3 on ResNet-101."""

_base_ = "../../configs/_base_/kiwifruit.py"

model = dict(
    backbone=dict(
        type="TimmEncoder", model_name="resnet101.a1h_in1k", pretrained=True, output_stride=8
    ),
    decode_head=dict(
        type="ASPPHead",
        in_channels=2048,
        channels=512,
        dilations=(1, 12, 24, 36),
        norm_cfg=dict(type="BN"),
    ),
)
