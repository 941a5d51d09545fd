"""UNet++'s decoder."""

_base_ = "unet.py"

model = dict(decode_head=dict(type="UNetPlusPlusHead"))
