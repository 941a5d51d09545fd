"""DeepLabV3+ on ResNet-101: the final model without axial attention."""

_base_ = "axial_deeplabv3plus_published.py"

del _base_.model.decode_head["span"]
model = dict(decode_head=dict(type="ASPPDecoderHead"))
