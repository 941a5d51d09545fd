"""DeepLabV3+ on ResNet-101."""

_base_ = "table3_resnet50.py"

model = dict(backbone=dict(model_name="resnet101.a1h_in1k"))
