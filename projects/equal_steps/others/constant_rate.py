"""No decay of the learning rate."""

_base_ = "../baseline.py"

param_scheduler = None
