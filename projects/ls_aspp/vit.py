"""The ViT baseline: ViT-B/16 with SETR's progressive upsampling."""

_base_ = "../../configs/_base_/cucumber.py"

model = dict(
    backbone=dict(_delete_=True, type="VisionTransformer", img_size=(224, 224)),
    decode_head=dict(
        type="SETRUPHead",
        in_channels=768,
        channels=256,
        num_convs=4,
        up_scale=2,
        loss_decode=dict(type="LeafCrossEntropyLoss"),
    ),
)
