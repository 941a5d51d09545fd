"""DeepLab v3 on ResNet-18, at stride 8 since it has no decoder."""

_base_ = "_base_/baseline.py"

model = dict(
    backbone=dict(output_stride=8),
    decode_head=dict(
        type="ASPPHead",
        in_channels=512,
        channels=64,
        dilations=(1, 12, 24, 36),
        # From MMSeg's tiny weights, a short run marks no lesion.
        init_cfg=dict(type="Kaiming", mode="fan_in", override=dict(name="conv_seg")),
    ),
)
