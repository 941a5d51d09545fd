"""The one leaf that a box is for, cut out from its neighbours, and whether most of it is hidden."""

_base_ = "../_base_/light.py"

stage = dict(view="box", side=128, shape="stretch")
classes = ["background", "leaf", "hidden leaf"]
train_dataloader = val_dataloader = test_dataloader = dict(
    batch_size=8,
    dataset=dict(kind="outline_in_box", side=stage["side"], metainfo=dict(classes=classes)),
)
model = dict(
    backbone=dict(blocks=(1, 1, 2, 1)),
    decode_head=dict(
        type="LightHead",
        in_channels=(64, 128, 256, 512),
        widths=(32, 64, 96, 128),
        num_classes=3,
        loss_decode=dict(type="LeafCrossEntropyLoss"),
    ),
)
