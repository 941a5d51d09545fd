"""The U-Net baseline, on ResNet-18."""

_base_ = "_base_/baseline.py"

model = dict(
    backbone=dict(output_stride=32, out_indices=(0, 1, 2, 3, 4)),
    decode_head=dict(
        type="UNetDecoderHead",
        in_channels=(64, 64, 128, 256, 512),
        in_index=(0, 1, 2, 3, 4),
        widths=(128, 64, 64, 32),
    ),
)
