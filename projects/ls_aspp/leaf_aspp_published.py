"""Leaf-ASPP with the paper's settings: Xception from random weights, for 360 steps."""

_base_ = "../../configs/_base_/paper_leaf_aspp.py"
