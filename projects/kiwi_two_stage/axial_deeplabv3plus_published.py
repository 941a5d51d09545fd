"""The final model with the paper's settings: ResNet-101, focal loss and noisy decay."""

_base_ = "../../configs/_base_/paper_axial_deeplabv3plus.py"
