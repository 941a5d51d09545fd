"""The kiwifruit paper's leaf detector: YOLOX-s with mosaic and mixup."""

_base_ = ["runtime.py", "leaf_data.py"]

default_scope = "mmdet"
classes = ["leaf"]
input_size = 640
layers = dict(norm_cfg=dict(type="BN", momentum=0.03, eps=0.001), act_cfg=dict(type="Swish"))
model = dict(
    type="YOLOX",
    data_preprocessor=dict(
        type="DetDataPreprocessor",
        pad_size_divisor=32,
        batch_augments=[dict(type="BatchSyncRandomResize", random_size_range=(480, 800))],
    ),
    backbone=dict(type="CSPDarknet", deepen_factor=0.33, widen_factor=0.5, **layers),
    neck=dict(
        type="YOLOXPAFPN", in_channels=[128, 256, 512], out_channels=128, num_csp_blocks=1, **layers
    ),
    bbox_head=dict(type="YOLOXHead", num_classes=1, in_channels=128, feat_channels=128, **layers),
    train_cfg=dict(assigner=dict(type="SimOTAAssigner", center_radius=2.5)),
    test_cfg=dict(score_thr=0.01, nms=dict(type="nms", iou_threshold=0.65)),
)

square = (input_size, input_size)
# Scoped names let inference work after MMSeg has changed the process's default scope.
letterbox = [
    dict(type="mmdet.Resize", scale=square, keep_ratio=True),
    dict(type="mmdet.Pad", pad_to_square=True, pad_val=dict(img=(114.0, 114.0, 114.0))),
]
train_pipeline = [
    dict(type="Mosaic", img_scale=square),
    dict(type="RandomAffine", scaling_ratio_range=(0.1, 2), border=(-320, -320)),
    dict(type="MixUp", img_scale=square, ratio_range=(0.8, 1.6)),
    dict(type="YOLOXHSVRandomAug"),
    dict(type="RandomFlip", prob=0.5),
    *letterbox,
    dict(type="FilterAnnotations", min_gt_bbox_wh=(1, 1), keep_empty=False),
    dict(type="PackDetInputs"),
]
test_pipeline = [
    dict(type="LoadImageFromFile"),
    *letterbox,
    dict(type="mmdet.LoadAnnotations"),
    dict(
        type="mmdet.PackDetInputs",
        meta_keys=("img_id", "img_path", "ori_shape", "img_shape", "scale_factor"),
    ),
]
boxes = dict(type="LeafBoxDataset", data_root=_base_.data_root)
train_dataloader = dict(
    batch_size=8,
    num_workers=2,
    sampler=dict(type="InfiniteSampler", shuffle=True),
    dataset=dict(
        type="MultiImageMixDataset",
        dataset=dict(
            boxes,
            split="train",
            pipeline=[dict(type="LoadImageFromFile"), dict(type="LoadAnnotations")],
        ),
        pipeline=train_pipeline,
    ),
)
val_dataloader = test_dataloader = dict(
    batch_size=1,
    num_workers=0,
    sampler=dict(type="DefaultSampler", shuffle=False),
    dataset=dict(boxes, split="val", test_mode=True, pipeline=test_pipeline),
)
val_evaluator = test_evaluator = dict(
    type="CocoMetric", ann_file=f"{_base_.data_root}/boxes/val.json", metric="bbox"
)
del boxes, layers, letterbox, square

# YOLOX's 300 epochs on the paper's 700 photos, and its rate of 0.01 for 64 photos a step.
train_cfg = dict(type="IterBasedTrainLoop", max_iters=26250, val_interval=875)
optim_wrapper = dict(
    type="OptimWrapper",
    optimizer=dict(type="SGD", lr=0.01 * 8 / 64, momentum=0.9, weight_decay=5e-4, nesterov=True),
    paramwise_cfg=dict(norm_decay_mult=0.0, bias_decay_mult=0.0),
)
auto_scale_lr = dict(base_batch_size=8)
param_scheduler = [dict(type="YOLOXPhasesLR", by_epoch=False)]
custom_hooks = [
    dict(type="YOLOXLastPhaseHook"),
    dict(type="SyncNormHook", priority=48),
    dict(
        type="EMAHook", ema_type="ExpMomentumEMA", momentum=1e-4, update_buffers=True, priority=49
    ),
]
default_hooks = dict(
    logger=dict(interval=50),
    checkpoint=dict(interval=875),
    visualization=dict(type="DetVisualizationHook"),
)
visualizer = dict(type="DetLocalVisualizer")
