"""Spot-ASPP on your own img_dir/{train,val} and ann_dir/{train,val}."""

_base_ = "../../configs/spot_aspp.py"

from mm_leafdisease.engine import set_dataset

set_dataset(_base_, data_root="data/my_leaves", classes=["background", "leaf", "lesion"])
