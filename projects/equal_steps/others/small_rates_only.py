"""Rates 2, 4, 6 and 8 with no CBAM."""

_base_ = "../baseline.py"

model = dict(decode_head=dict(dilations=(2, 4, 6, 8)))
