"""DeepLabV3+ with Dice loss."""

_base_ = "table2_deeplabv3plus.py"

model = dict(decode_head=dict(loss_decode=dict(type="LeafDiceLoss")))
