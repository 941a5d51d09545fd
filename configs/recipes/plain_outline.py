"""Where the leaves are in a photo with a plain backdrop, coarsely."""

_base_ = "../_base_/light.py"

stage = dict(view="photo", side=144, shape="area")
classes = ["background", "leaf"]
train_dataloader = val_dataloader = test_dataloader = dict(
    dataset=dict(
        kind="outlines_in_photo",
        side=96,
        photo_side=stage["side"],
        field=False,
        metainfo=dict(classes=classes),
    )
)
model = dict(
    decode_head=dict(
        type="LightHead",
        in_channels=(64, 128, 256),
        widths=(16, 32, 64),
        context=False,
        num_classes=2,
        loss_decode=dict(type="LeafCrossEntropyLoss"),
    )
)
