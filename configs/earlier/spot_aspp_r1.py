"""Spot-ASPP without ASPP's 1×1 branch."""

_base_ = "spot_aspp_r2.py"

revision = 1
model = dict(decode_head=dict(dilations=(2, 4, 6, 8)))
