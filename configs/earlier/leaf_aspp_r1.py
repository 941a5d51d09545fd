"""Leaf-ASPP on Xception."""

_base_ = "../_base_/paper_leaf_aspp.py"

revision = 1
