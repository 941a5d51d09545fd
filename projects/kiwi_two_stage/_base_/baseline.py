"""The shipped training with cross-entropy and no decay, for a row to give its network."""

_base_ = "../../../configs/axial_deeplabv3plus.py"

_base_.model.decode_head = dict(
    num_classes=len(_base_.classes),
    norm_cfg=dict(type="BN"),
    loss_decode=dict(type="LeafCrossEntropyLoss"),
)
param_scheduler = [dict(type="ConstantLR", factor=0.35, by_epoch=False)]  # the noisy decay's mean
