"""DeepLabV3+ on Xception. It is also the last row of Table 2."""

_base_ = "table3_resnet101.py"

model = dict(
    data_preprocessor=dict(mean=[127.5] * 3, std=[127.5] * 3),  # as its weights were trained
    backbone=dict(model_name="xception65.ra3_in1k"),
)
