"""DeepLabV3+ on Xception. It is also the last row of Table 2."""

_base_ = "table3_resnet101.py"

model = dict(backbone=dict(model_name="xception65"))
