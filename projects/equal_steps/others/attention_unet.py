"""Attention U-Net's decoder."""

_base_ = "unet.py"

model = dict(decode_head=dict(attention_gates=True))
