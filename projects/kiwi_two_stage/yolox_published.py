"""YOLOX-s with its own settings: CSPDarknet from random weights, at 640 pixels."""

_base_ = "../../configs/_base_/paper_yolox.py"
