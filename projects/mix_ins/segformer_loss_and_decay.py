"""MMSeg's SegFormer-B0 with the adaptive loss and noisy decay."""

_base_ = ["mmseg::_base_/models/segformer_mit-b0.py", "_base_/leaves.py"]

model = dict(
    pretrained=None,
    data_preprocessor=dict(size=(224, 224)),
    decode_head=dict(num_classes=len(_base_.classes), loss_decode=dict(type="AdaptiveSinLoss")),
)
param_scheduler = [dict(type="NoisyLinearCosineLR", by_epoch=False)]
