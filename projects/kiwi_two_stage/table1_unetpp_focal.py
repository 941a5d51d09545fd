"""UNet++ with focal loss."""

_base_ = "table1_unetpp.py"

model = dict(decode_head=dict(loss_decode=dict(type="LeafFocalLoss")))
