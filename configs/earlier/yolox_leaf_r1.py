"""YOLOX-s on CSPDarknet."""

_base_ = "../_base_/paper_yolox.py"

revision = 1
