"""Leaf-ASPP on 384×384 inputs."""

_base_ = "../../configs/leaf_aspp.py"

from mm_leafdisease.engine import set_input_size

set_input_size(_base_, 384)
