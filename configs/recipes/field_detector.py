"""A light YOLOX, trained on the labelled photos and on scenes composed from their leaves."""

_base_ = "../_base_/light.py"

default_scope = "mmdet"
stage = dict(view="photo", side=256, shape="trim")
classes = ["leaf"]
layers = dict(norm_cfg=dict(type="BN"), act_cfg=dict(type="ReLU"))
model = dict(
    _delete_=True,
    type="YOLOX",
    data_preprocessor=dict(
        type="DetDataPreprocessor",
        mean=[123.675, 116.28, 103.53],
        std=[58.395, 57.12, 57.375],
        bgr_to_rgb=True,
        pad_size_divisor=32,
    ),
    backbone=dict(type="SlimResNet", blocks=(1, 1, 2, 1), out_indices=(2, 3, 4), pretrained=True),
    neck=dict(type="FPN", in_channels=[128, 256, 512], out_channels=96, num_outs=3, **layers),
    bbox_head=dict(
        type="YOLOXHead", num_classes=1, in_channels=96, feat_channels=48, stacked_convs=1, **layers
    ),
    train_cfg=dict(assigner=dict(type="SimOTAAssigner", center_radius=2.5)),
    test_cfg=dict(score_thr=0.02, nms=dict(type="nms", iou_threshold=0.6)),
)
del layers

train_dataloader = dict(
    batch_size=8,
    dataset=dict(
        kind="boxes",
        side=stage["side"],
        metainfo=dict(classes=classes),
        pipeline=[
            dict(type="CachedMosaic", img_scale=(128, 128), prob=0.15, max_cached_images=8),
            dict(type="CachedMixUp", img_scale=(256, 256), prob=0.05, max_cached_images=8),
            dict(type="PackDetInputs", meta_keys=("img_shape",)),
        ],
    ),
)
test_pipeline = [
    dict(type="LoadImageFromFile"),
    dict(type="mmdet.Resize", scale=(stage["side"], stage["side"]), keep_ratio=True),
    dict(type="mmdet.Pad", pad_to_square=True, pad_val=dict(img=(114.0, 114.0, 114.0))),
    dict(type="mmdet.PackDetInputs"),
]
val_dataloader = test_dataloader = dict(
    batch_size=1,
    dataset=dict(
        _delete_=True,
        type="LeafBoxDataset",
        data_root=_base_.data_root,
        split="val",
        test_mode=True,
        pipeline=test_pipeline,
    ),
)
val_evaluator = test_evaluator = dict(
    type="CocoMetric", ann_file=f"{_base_.data_root}/boxes/val.json", metric="bbox"
)
optim_wrapper = dict(paramwise_cfg=dict(backbone_lr_mult=0.4))
default_hooks = dict(visualization=dict(type="DetVisualizationHook"))
visualizer = dict(type="DetLocalVisualizer")
