"""The adaptive loss in place of cross-entropy."""

_base_ = "../baseline.py"

model = dict(decode_head=dict(loss_decode=dict(type="AdaptiveSinLoss")))
