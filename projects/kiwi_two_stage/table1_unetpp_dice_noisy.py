"""UNet++ with Dice loss and noisy linear cosine decay."""

_base_ = "table1_unetpp_dice.py"

param_scheduler = [dict(type="NoisyLinearCosineLR", by_epoch=False, epochs=57)]
