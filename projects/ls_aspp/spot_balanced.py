"""Spot-ASPP with α-balanced cross-entropy (Eq. 2)."""

_base_ = "../../configs/spot_aspp.py"

# α for background, leaf and each lesion class. The paper tunes it and gives no value.
alpha = [0.25, 0.25] + [0.75] * (len(_base_.classes) - 2)
model = dict(decode_head=dict(loss_decode=dict(type="LeafCrossEntropyLoss", class_weight=alpha)))
