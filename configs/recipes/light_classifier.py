"""The disease's name from a leaf's box, for named leaves whose lesions are not labelled."""

_base_ = "../_base_/light.py"

stage = dict(view="box", side=192, shape="stretch")
train_dataloader = dict(
    batch_size=8,
    dataset=dict(
        kind="named_leaf",
        side=stage["side"],
        metainfo=dict(classes=_base_.diseases, diseases=_base_.diseases),
    ),
)
val_dataloader = test_dataloader = val_cfg = test_cfg = val_evaluator = test_evaluator = None
model = dict(
    backbone=dict(blocks=(2, 2, 2, 2)),
    decode_head=dict(
        type="DiseaseHead", in_channels=512, channels=512, num_classes=max(len(_base_.diseases), 2)
    ),
)
optim_wrapper = dict(paramwise_cfg=dict(backbone_lr_mult=0.1))
