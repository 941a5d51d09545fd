"""Spot-ASPP with DeepLab's four usual rates in place of the small ones."""

_base_ = "../../configs/spot_aspp.py"

model = dict(decode_head=dict(dilations=(1, 6, 12, 18, 24)))
