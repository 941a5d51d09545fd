"""The shipped Spot-ASPP's training with cross-entropy, for a baseline to give its network."""

_base_ = "../../../configs/spot_aspp.py"

_base_.model.decode_head = dict(
    num_classes=len(_base_.classes),
    norm_cfg=dict(type="BN"),
    loss_decode=dict(type="LeafCrossEntropyLoss"),
)
