"""U-Net's decoder."""

_base_ = "../baseline.py"

model = dict(
    backbone=dict(output_stride=32, out_indices=(1, 2, 3, 4)),
    decode_head=dict(
        _delete_=True,
        type="UNetDecoderHead",
        in_channels=(64, 128, 256, 512),
        in_index=(0, 1, 2, 3),
        widths=(128, 64, 32),
        num_classes=len(_base_.classes),
        norm_cfg=dict(type="BN"),
        loss_decode=dict(type="LeafCrossEntropyLoss"),
    ),
)
