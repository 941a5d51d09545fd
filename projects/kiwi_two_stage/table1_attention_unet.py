"""Attention U-Net."""

_base_ = "table1_unet.py"

model = dict(decode_head=dict(attention_gates=True))
