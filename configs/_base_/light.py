"""What the stages of the `plain` and `field` recipes share: a slim ResNet-18 on cached crops."""

_base_ = ["runtime.py", "leaf_data.py"]

pack = dict(
    type="mmseg.PackSegInputs",
    meta_keys=("img_path", "ori_shape", "img_shape", "disease_id", "extents"),
)
samples = dict(type="LeafSamples", data_root=_base_.data_root, leaf_side=288, pipeline=[pack])
train_dataloader = dict(
    batch_size=12,
    num_workers=0,
    sampler=dict(type="InfiniteSampler", shuffle=True),
    dataset=dict(samples, split="train"),
)
val_dataloader = test_dataloader = dict(
    batch_size=8,
    num_workers=0,
    sampler=dict(type="DefaultSampler", shuffle=False),
    dataset=dict(samples, split="val"),
)
del pack, samples
val_evaluator = test_evaluator = dict(type="LeafSegMetric")
# For mmseg.apis, which is to be given what the stage sees: see `stage` in each config.
test_pipeline = [dict(type="LoadImageFromFile"), dict(type="mmseg.PackSegInputs")]

model = dict(
    type="EncoderDecoder",
    data_preprocessor=dict(
        type="SegDataPreProcessor",
        mean=[123.675, 116.28, 103.53],
        std=[58.395, 57.12, 57.375],
        bgr_to_rgb=True,
        size_divisor=16,
    ),
    backbone=dict(type="SlimResNet", blocks=(1, 1, 1), pretrained=True),
    test_cfg=dict(mode="whole"),
)
optim_wrapper = dict(
    type="OptimWrapper",
    optimizer=dict(type="OrthogonalAdamW", lr=3e-3, weight_decay=0.02),
    constructor="BackboneRateConstructor",
    paramwise_cfg=dict(backbone_lr_mult=0.7),
)
train_cfg = dict(type="IterBasedTrainLoop", max_iters=10000, val_interval=2000)
param_scheduler = [
    dict(type="LinearLR", start_factor=0.02, by_epoch=False, begin=0, end=400),
    dict(type="LinearLR", start_factor=1, end_factor=0.002, by_epoch=False, begin=400, end=10000),
]
custom_hooks = [dict(type="MixedPrecisionHook")]
default_hooks = dict(logger=dict(interval=200), checkpoint=dict(interval=2000))
