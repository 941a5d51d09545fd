"""Spot-ASPP on Xception."""

_base_ = "../_base_/paper_spot_aspp.py"

revision = 2
