"""MMSeg's PSPNet with MRA between its backbone and its head."""

_base_ = ["mmseg::_base_/models/pspnet_r50-d8.py", "_base_/leaves.py"]

model = dict(
    pretrained=None,
    data_preprocessor=dict(size=(224, 224)),
    neck=dict(type="MRANeck", in_channels=2048, out_channels=256),
    decode_head=dict(in_channels=256, num_classes=len(_base_.classes)),
    auxiliary_head=dict(num_classes=len(_base_.classes)),
)
