"""Leaf-ASPP, the cucumber paper's first stage: leaf outlines in a photo."""

_base_ = "cucumber.py"

classes = ["background", "leaf"]
train_dataloader = val_dataloader = test_dataloader = dict(
    dataset=dict(view="photo", metainfo=dict(classes=classes))
)
model = dict(
    neck=dict(type="MRANeck", in_channels=2048, out_channels=256),
    decode_head=dict(
        type="LeafDecoderHead",
        num_classes=2,
        in_channels=256,
        channels=256,
        c1_in_channels=256,
        c1_channels=48,
    ),
)
