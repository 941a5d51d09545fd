"""Dice loss."""

_base_ = "../baseline.py"

model = dict(decode_head=dict(loss_decode=dict(type="LeafDiceLoss")))
