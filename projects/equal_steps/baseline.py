"""DeepLabV3+ on an ImageNet ResNet-18, with cross-entropy and cosine decay.

Each other config here changes one thing in it.
"""

_base_ = "../../configs/_base_/segmentation.py"

model = dict(
    data_preprocessor=dict(type="OneKindAugPreProcessor"),
    backbone=dict(
        type="TimmEncoder",
        model_name="resnet18.tv_in1k",
        pretrained=True,
        output_stride=16,
        out_indices=(1, 4),
    ),
    decode_head=dict(
        type="ASPPDecoderHead",
        in_channels=512,
        channels=64,
        c1_in_channels=64,
        c1_channels=24,
        norm_cfg=dict(type="BN"),
        loss_decode=dict(type="LeafCrossEntropyLoss"),
    ),
)
optim_wrapper = dict(
    type="OptimWrapper",
    optimizer=dict(type="AdamW", lr=4e-3, weight_decay=0.01, fused=True),
    paramwise_cfg=dict(custom_keys=dict(backbone=dict(lr_mult=0.1))),
)
param_scheduler = [dict(type="CosineAnnealingLR", by_epoch=False)]
train_cfg = dict(type="IterBasedTrainLoop", max_iters=300, val_interval=300)
default_hooks = dict(checkpoint=dict(interval=150))
