"""MMSeg's DeepLabV3+ on ResNet-50 with Spot-ASPP's head."""

_base_ = ["mmseg::_base_/models/deeplabv3plus_r50-d8.py", "_base_/leaves.py"]

model = dict(
    pretrained=None,
    data_preprocessor=dict(size=(224, 224)),
    decode_head=dict(
        type="CBAMASPPHead", dilations=(1, 2, 4, 6, 8), num_classes=len(_base_.classes)
    ),
    auxiliary_head=dict(num_classes=len(_base_.classes)),
)
