"""Noisy linear cosine decay in place of cosine decay."""

_base_ = "../baseline.py"

param_scheduler = [dict(type="NoisyLinearCosineLR", by_epoch=False)]
