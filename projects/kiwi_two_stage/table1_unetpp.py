"""UNet++."""

_base_ = "table1_unet.py"

model = dict(decode_head=dict(type="UNetPlusPlusHead"))
