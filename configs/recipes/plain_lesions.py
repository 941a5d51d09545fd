"""Lesions, the leaf's exact edge and the disease's name, on a cut-out leaf."""

_base_ = "../_base_/light.py"

stage = dict(view="cutout", side=288, shape="area", knows_outline=True)
train_dataloader = val_dataloader = test_dataloader = dict(
    dataset=dict(
        kind="lesions",
        side=80,
        field=False,
        metainfo=dict(classes=_base_.classes, diseases=_base_.diseases),
    )
)
train_dataloader = dict(train_dataloader, batch_size=20)
custom_hooks = [
    *_base_.custom_hooks,
    dict(type="PatchGrowthHook", side=160, batch_size=6, last_share=0.45),
]
model = dict(
    backbone=dict(blocks=(1, 2, 1)),
    decode_head=dict(
        type="LightHead",
        in_channels=(64, 128, 256),
        widths=(32, 64, 96),
        num_classes=len(_base_.classes),
        loss_decode=[
            dict(type="LeafCrossEntropyLoss"),
            dict(type="LeafDiceLoss", class_weight=[0, 0] + [1] * (len(_base_.classes) - 2)),
        ],
    ),
    auxiliary_head=dict(
        type="DiseaseHead",
        in_channels=256,
        channels=256,
        num_classes=max(len(_base_.diseases), 2),
        on_lesions=True,
        loss_weight=0.15,
    ),
)
optim_wrapper = dict(optimizer=dict(lr=1.5e-3), paramwise_cfg=dict(backbone_lr_mult=0.5))
