"""DeepLab v2's summed branches, at half their rates for stride 16."""

_base_ = "deeplabv1.py"

model = dict(decode_head=dict(dilations=(3, 6, 9, 12)))
