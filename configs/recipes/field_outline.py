"""Every leaf of a photo, told apart where they touch or overlap."""

_base_ = "../_base_/light.py"

revision = 2
stage = dict(view="photo", side=224, shape="area", tells_leaves_apart=True)
classes = ["background", "leaf", "leaf edge", "other foliage"]

train_dataloader = val_dataloader = test_dataloader = dict(
    batch_size=8, dataset=dict(kind="outlines", side=192, metainfo=dict(classes=classes))
)
model = dict(
    backbone=dict(blocks=(1, 1, 2, 1)),
    decode_head=dict(
        type="LeafInstanceHead",
        in_channels=(64, 128, 256, 512),
        widths=(32, 64, 96, 128),
        loss_decode=dict(type="LeafCrossEntropyLoss", class_weight=[1, 1, 2, 0.3]),
    ),
)
optim_wrapper = dict(optimizer=dict(lr=1e-3), paramwise_cfg=dict(backbone_lr_mult=0.3))
