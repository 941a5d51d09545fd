"""Spot-ASPP without CBAM."""

_base_ = "../../configs/spot_aspp.py"

model = dict(decode_head=dict(type="ASPPDecoderHead"))
