"""The cucumber paper's training, on the `cutout` view: one leaf, its background blanked."""

_base_ = "segmentation.py"

train_dataloader = val_dataloader = test_dataloader = dict(dataset=dict(view="cutout"))
model = dict(
    data_preprocessor=dict(type="OneKindAugPreProcessor"),
    backbone=dict(
        type="TimmEncoder",
        model_name="xception65",
        pretrained=False,
        output_stride=16,
        out_indices=(1, 4),
        init_cfg=dict(type="Kaiming", layer="Conv2d", mode="fan_in"),
    ),
    decode_head=dict(norm_cfg=dict(type="BN"), loss_decode=dict(type="AdaptiveSinLoss")),
)
optim_wrapper = dict(type="OptimWrapper", optimizer=dict(type="Adam", lr=1e-4, weight_decay=5e-5))
train_cfg = dict(type="IterBasedTrainLoop", max_iters=360, val_interval=72)
default_hooks = dict(checkpoint=dict(interval=72))
