"""CBAM after an ASPP of rates 2, 4, 6 and 8."""

_base_ = "../baseline.py"

model = dict(decode_head=dict(type="CBAMASPPHead"))
