"""U-Net. VGG-13 is its contracting path: two 3×3 convolutions a level."""

_base_ = "../../configs/_base_/kiwifruit.py"

model = dict(
    backbone=dict(
        type="TimmEncoder", model_name="vgg13_bn", pretrained=False, out_indices=(0, 1, 2, 3, 4)
    ),
    decode_head=dict(
        type="UNetDecoderHead",
        in_channels=(64, 128, 256, 512, 512),
        in_index=(0, 1, 2, 3, 4),
        widths=(512, 256, 128, 64),
    ),
)
