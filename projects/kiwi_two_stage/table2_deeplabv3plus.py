"""DeepLabV3+ on Xception, with cross-entropy and a constant rate."""

_base_ = "table3_xception.py"

model = dict(decode_head=dict(loss_decode=dict(type="LeafCrossEntropyLoss")))
param_scheduler = None
