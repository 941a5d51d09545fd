"""Axial-DeepLabV3+ with position tables for half the side of its map."""

_base_ = "axial_deeplabv3plus_r2.py"

revision = 1
model = dict(decode_head=dict(span=32))
