"""DeepLab v2 (ASPP-L): four dilated branches, summed."""

_base_ = "table2_deeplabv1.py"

model = dict(decode_head=dict(dilations=(6, 12, 18, 24)))
