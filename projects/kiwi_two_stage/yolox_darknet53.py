"""YOLOX-Darknet53, the variant that the paper draws."""

_base_ = "yolox_published.py"

layers = dict(
    norm_cfg=_base_.model.neck.norm_cfg, act_cfg=dict(type="LeakyReLU", negative_slope=0.1)
)
model = dict(
    backbone=dict(_delete_=True, type="Darknet", depth=53, norm_eval=False, **layers),
    neck=[
        dict(
            type="YOLOv3SPPNeck",
            num_scales=3,
            in_channels=[1024, 512, 256],
            out_channels=[512, 256, 128],
            **layers,
        ),
        dict(
            type="ChannelMapper",
            in_channels=[128, 256, 512],
            out_channels=256,
            kernel_size=1,
            **layers,
        ),
    ],
    bbox_head=dict(in_channels=256, feat_channels=256, **layers),
)
del layers
