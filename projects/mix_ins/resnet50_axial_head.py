"""MMSeg's DeepLabV3+ on ResNet-50 with the axial head."""

_base_ = ["mmseg::_base_/models/deeplabv3plus_r50-d8.py", "_base_/leaves.py"]

model = dict(
    pretrained=None,
    data_preprocessor=dict(size=(224, 224)),
    decode_head=dict(type="AxialDeepLabHead", span=28, num_classes=len(_base_.classes)),
    auxiliary_head=dict(num_classes=len(_base_.classes)),
)
