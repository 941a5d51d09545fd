"""DeepLab v3: ASPP with no decoder."""

_base_ = "../baseline.py"

model = dict(
    decode_head=dict(
        _delete_=True,
        type="ASPPHead",
        in_channels=512,
        channels=64,
        num_classes=len(_base_.classes),
        norm_cfg=dict(type="BN"),
        loss_decode=dict(type="LeafCrossEntropyLoss"),
        init_cfg=dict(type="Kaiming", mode="fan_in", override=dict(name="conv_seg")),  # as ours
    )
)
