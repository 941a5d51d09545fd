"""The kiwifruit paper's last step: ResNet-101 names the disease on a leaf's box.

It is a segmentor whose head gives one class for the whole crop, so MMSeg's tools run it.
"""

_base_ = "_base_/segmentation.py"

classes = _base_.diseases
train_pipeline = _base_.train_pipeline
train_pipeline.insert(-1, dict(type="RandomFlip", prob=0.75, direction=["horizontal", "vertical"]))
named = dict(named_only=True, metainfo=dict(classes=classes))
train_dataloader = dict(batch_size=32, num_workers=2, dataset=dict(named, pipeline=train_pipeline))
val_dataloader = test_dataloader = dict(dataset=named)
del named
val_evaluator = test_evaluator = dict(type="LeafDiseaseMetric")
custom_hooks = []

model = dict(
    backbone=dict(
        type="TimmEncoder", model_name="resnet101.a1h_in1k", pretrained=True, out_indices=(4,)
    ),
    decode_head=dict(
        type="DiseaseHead",
        in_channels=2048,
        channels=2048,
        num_classes=max(len(classes), 1),  # With no names, the dataset says what to do.
        dropout_ratio=0,
    ),
)
# The paper gives no settings. These are usual for fine-tuning: 45 passes over its 1,400 leaves.
optim_wrapper = dict(type="OptimWrapper", optimizer=dict(type="AdamW", lr=1e-4, weight_decay=0.01))
param_scheduler = [dict(type="CosineAnnealingLR", by_epoch=False)]
train_cfg = dict(type="IterBasedTrainLoop", max_iters=2000, val_interval=500)
default_hooks = dict(checkpoint=dict(interval=500))
