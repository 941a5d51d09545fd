"""MMDet's YOLOX with MRA on its deepest map, before its own neck."""

_base_ = "../../configs/yolox_leaf.py"

model = dict(neck=[dict(type="MRANeck", in_channels=512, out_channels=512), _base_.model.neck])
