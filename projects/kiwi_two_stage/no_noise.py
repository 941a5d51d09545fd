"""The shipped Axial-DeepLabV3+ with the same decay, but no noise in it."""

_base_ = "../../configs/axial_deeplabv3plus.py"

param_scheduler = [dict(type="NoisyLinearCosineLR", by_epoch=False, initial_variance=0)]
