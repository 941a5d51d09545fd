"""Our data and a short schedule, for a model that comes from MMSeg."""

_base_ = "../../../configs/_base_/segmentation.py"

del _base_["model"]  # Two bases may not both define it.
optim_wrapper = dict(type="OptimWrapper", optimizer=dict(type="AdamW", lr=1e-4, weight_decay=0.01))
train_cfg = dict(type="IterBasedTrainLoop", max_iters=1000, val_interval=500)
