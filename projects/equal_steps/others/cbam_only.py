"""CBAM with the usual rates."""

_base_ = "../baseline.py"

model = dict(decode_head=dict(type="CBAMASPPHead", dilations=(1, 6, 12, 18)))
