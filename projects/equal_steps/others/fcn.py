"""FCN-8s's skips."""

_base_ = "../baseline.py"

model = dict(
    backbone=dict(output_stride=32, out_indices=(2, 3, 4)),
    decode_head=dict(
        _delete_=True,
        type="FCN8sHead",
        in_channels=(128, 256, 512),
        in_index=(0, 1, 2),
        channels=64,
        num_classes=len(_base_.classes),
        norm_cfg=dict(type="BN"),
        loss_decode=dict(type="LeafCrossEntropyLoss"),
    ),
)
