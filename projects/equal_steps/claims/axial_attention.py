"""Axial attention after the ASPP."""

_base_ = "../baseline.py"

model = dict(decode_head=dict(type="AxialDeepLabHead", span=14))
