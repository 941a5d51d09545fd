"""The ViT baseline: ViT-S/16 with SETR's progressive upsampling."""

_base_ = "_base_/baseline.py"

model = dict(
    data_preprocessor=dict(mean=[127.5] * 3, std=[127.5] * 3),  # as its weights were trained
    backbone=dict(
        _delete_=True,
        type="TimmEncoder",
        model_name="vit_small_patch16_224.augreg_in21k_ft_in1k",
        pretrained=True,
        img_size=(_base_.input_size, _base_.input_size),
        out_indices=(-1,),
    ),
    decode_head=dict(
        type="SETRUPHead",
        in_channels=384,
        channels=64,
        num_convs=3,
        up_scale=2,
        # From MMSeg's tiny weights, a short run marks no lesion.
        init_cfg=dict(type="Kaiming", mode="fan_in", override=dict(name="conv_seg")),
    ),
)
optim_wrapper = dict(paramwise_cfg=dict(backbone_lr_mult=0.05))
