"""The one leaf that a detector's box is for, and whether most of it is hidden."""

_base_ = "../_base_/light.py"

stage = dict(view="box", side=128, shape="stretch")
classes = ["background", "leaf", "hidden leaf"]
model = dict(
    backbone=dict(blocks=(1, 1, 2, 1)),
    decode_head=dict(
        type="LightHead", in_channels=(64, 128, 256, 512), widths=(32, 64, 96, 128), num_classes=3
    ),
)
