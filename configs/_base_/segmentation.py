"""Loaders and scores for the `box` view. Each photo is stretched to a square."""

_base_ = ["runtime.py", "leaf_data.py"]

input_size = 224
# Scoped names let inference work after MMDet has changed the process's default scope.
pack = dict(
    type="mmseg.PackSegInputs",
    meta_keys=("img_path", "seg_map_path", "ori_shape", "img_shape", "disease", "disease_id"),
)
resize = dict(type="LeafResize", scale=(input_size, input_size), interpolation="area")
train_pipeline = [dict(type="LoadImageFromFile"), dict(type="LoadAnnotations"), resize, pack]
# The mask is loaded after the resize, so that scores are counted at the stored size.
test_pipeline = [dict(type="LoadImageFromFile"), resize, dict(type="LoadAnnotations"), pack]

dataset = dict(
    type="LeafSegDataset",
    data_root=_base_.data_root,
    view="box",
    metainfo=dict(classes=_base_.classes),
)
train_dataloader = dict(
    batch_size=4,
    num_workers=0,
    sampler=dict(type="InfiniteSampler", shuffle=True),
    dataset=dict(dataset, split="train", pipeline=train_pipeline),
)
val_dataloader = test_dataloader = dict(
    batch_size=1,
    num_workers=0,
    sampler=dict(type="DefaultSampler", shuffle=False),
    dataset=dict(dataset, split="val", pipeline=test_pipeline),
)
del dataset, resize
val_evaluator = test_evaluator = dict(type="LeafSegMetric")
custom_hooks = [dict(type="MixedPrecisionHook"), dict(type="LossCurvesHook")]

model = dict(
    type="EncoderDecoder",
    data_preprocessor=dict(
        type="SegDataPreProcessor",
        mean=[123.675, 116.28, 103.53],
        std=[58.395, 57.12, 57.375],
        bgr_to_rgb=True,
        size=(input_size, input_size),
    ),
    decode_head=dict(num_classes=len(_base_.classes)),
    test_cfg=dict(mode="whole"),
)
