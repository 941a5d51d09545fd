"""DeepLabV3+ on Xception."""

_base_ = "table3_resnet50.py"

model = dict(
    data_preprocessor=dict(mean=[127.5] * 3, std=[127.5] * 3),  # as its weights were trained
    backbone=dict(model_name="xception65.ra3_in1k"),
)
