"""Spot-ASPP with DeepLab's usual rates."""

_base_ = "../../configs/spot_aspp.py"

model = dict(decode_head=dict(dilations=(1, 6, 12, 18)))
