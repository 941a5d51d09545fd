"""Axial-DeepLabV3+ on ResNet-101."""

_base_ = "../_base_/paper_axial_deeplabv3plus.py"

revision = 2
