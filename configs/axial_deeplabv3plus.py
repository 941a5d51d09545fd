"""The kiwifruit paper's final model: background, leaf and lesions on a leaf's box."""

_base_ = ["_base_/paper_axial_deeplabv3plus.py", "_base_/fine_tuning.py"]

from mm_leafdisease.engine import set_input_size

set_input_size(_base_, 320)
revision = 3  # of the architecture: see earlier/README.md
model = dict(
    backbone=dict(_base_.resnet18, output_stride=16, out_indices=(1, 4)),
    decode_head=dict(
        in_channels=512, channels=64, c1_in_channels=64, dilations=(1, 6, 12, 18), span=20
    ),
)
# MMSeg's changes of scale and colour slow a short run: a leaf's box always fills the input.
train_pipeline = _base_.train_pipeline
train_pipeline[2].ratio_range = (1, 1.15)
train_pipeline[3].cat_max_ratio = 1
train_pipeline[4].update(prob=0.75, direction=["horizontal", "vertical", "diagonal"])
train_pipeline[5].update(
    brightness_delta=8, contrast_range=(0.85, 1.15), saturation_range=(0.9, 1.1), hue_delta=1
)
train_dataloader = dict(num_workers=0, dataset=dict(pipeline=train_pipeline))
optim_wrapper = _base_.muon
optim_wrapper.optimizer.lr = 3e-3  # its decay falls sooner than a linear one
train_cfg = dict(max_iters=1500, val_interval=500)
default_hooks = dict(checkpoint=dict(interval=500))
