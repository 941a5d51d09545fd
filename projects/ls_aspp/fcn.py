"""The FCN baseline: FCN-8s on VGG-16."""

_base_ = "../../configs/_base_/cucumber.py"

model = dict(
    backbone=dict(
        _delete_=True,
        type="VGG16PoolEncoder",
        pretrained=False,
        init_cfg=dict(type="Kaiming", layer="Conv2d"),
    ),
    decode_head=dict(
        type="FCN8sHead",
        in_channels=(256, 512, 512),
        in_index=(0, 1, 2),
        channels=4096,
        norm_cfg=None,
        dropout_ratio=0.5,
        loss_decode=dict(type="LeafCrossEntropyLoss"),
    ),
)
