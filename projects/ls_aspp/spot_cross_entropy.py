"""Spot-ASPP with plain cross-entropy (Eq. 1)."""

_base_ = "../../configs/spot_aspp.py"

model = dict(decode_head=dict(loss_decode=dict(type="LeafCrossEntropyLoss")))
