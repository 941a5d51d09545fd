"""The shipped Axial-DeepLabV3+ without its attention."""

_base_ = "../../configs/axial_deeplabv3plus.py"

del _base_.model.decode_head["span"]
model = dict(decode_head=dict(type="ASPPDecoderHead"))
