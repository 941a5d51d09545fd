"""DeepLab v1's one dilated branch, at half its rate for stride 16."""

_base_ = "../baseline.py"

model = dict(
    decode_head=dict(
        _delete_=True,
        type="SummedAtrousHead",
        in_channels=512,
        channels=64,
        dilations=(6,),
        num_classes=len(_base_.classes),
        norm_cfg=dict(type="BN"),
        loss_decode=dict(type="LeafCrossEntropyLoss"),
    )
)
