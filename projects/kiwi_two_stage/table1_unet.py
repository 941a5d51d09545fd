"""U-Net on ResNet-18. Its decoder ends at stride 4, as DeepLabV3+'s does."""

_base_ = "_base_/baseline.py"

model = dict(
    backbone=dict(output_stride=32, out_indices=(1, 2, 3, 4)),
    decode_head=dict(
        type="UNetDecoderHead",
        in_channels=(64, 128, 256, 512),
        in_index=(0, 1, 2, 3),
        widths=(128, 64, 64),
    ),
)
