"""UNet++ with Dice loss and cosine decay."""

_base_ = "table1_unetpp_dice.py"

param_scheduler = [dict(type="CosineAnnealingLR", by_epoch=False)]
