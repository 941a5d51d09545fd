"""Spot-ASPP with the paper's settings: Xception from random weights, for 360 steps."""

_base_ = "../../configs/_base_/paper_spot_aspp.py"
