"""What every shipped config shares. Each trains by steps, and keeps its final weights."""

custom_imports = dict(imports=["mm_leafdisease"])
runner_type = "LeafRunner"
default_scope = "mmseg"
env_cfg = dict(
    cudnn_benchmark=True, mp_cfg=dict(opencv_num_threads=0), dist_cfg=dict(backend="nccl")
)
visualizer = dict(type="SegLocalVisualizer", vis_backends=[dict(type="LocalVisBackend")])
log_processor = dict(by_epoch=False)
default_hooks = dict(
    logger=dict(type="LoggerHook", interval=10, log_metric_by_epoch=False),
    checkpoint=dict(type="CheckpointHook", by_epoch=False, interval=1000, max_keep_ckpts=2),
    guard=dict(type="CheckpointGuardHook"),
    visualization=dict(type="SegVisualizationHook", interval=1),
)
val_cfg = dict(type="ValLoop")
test_cfg = dict(type="TestLoop")
randomness = dict(seed=0)
load_from = None
resume = False
