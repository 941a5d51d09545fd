"""Spot-ASPP with neither CBAM nor its small rates: DeepLabV3+."""

_base_ = "spot_standard_rates.py"

model = dict(decode_head=dict(type="ASPPDecoderHead"))
