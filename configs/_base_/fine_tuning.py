"""Parts for the papers' networks with which they converge on a CPU in minutes."""

resnet18 = dict(_delete_=True, type="TimmEncoder", model_name="resnet18.tv_in1k", pretrained=True)
muon = dict(
    optimizer=dict(_delete_=True, type="OrthogonalAdamW", lr=1.5e-3, weight_decay=0.02),
    constructor="BackboneRateConstructor",
    paramwise_cfg=dict(_delete_=True, backbone_lr_mult=0.4),
)
warm_up = dict(type="LinearLR", start_factor=0.02, by_epoch=False, end=60)
linear_decay = dict(type="LinearLR", start_factor=1, end_factor=0.002, by_epoch=False)
