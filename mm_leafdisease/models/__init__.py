"""Backbones, necks, heads and losses, in folders named as in MMSeg."""

from mm_leafdisease.models.backbones.slim_resnet import SlimResNet
from mm_leafdisease.models.backbones.timm_encoder import TimmEncoder
from mm_leafdisease.models.backbones.vgg_encoder import VGG16PoolEncoder
from mm_leafdisease.models.data_preprocessor import OneKindAugPreProcessor
from mm_leafdisease.models.decode_heads.aspp_decoder_head import ASPPDecoderHead
from mm_leafdisease.models.decode_heads.axial_deeplab_head import AxialDeepLabHead
from mm_leafdisease.models.decode_heads.cbam_aspp_head import CBAMASPPHead
from mm_leafdisease.models.decode_heads.disease_head import DiseaseHead
from mm_leafdisease.models.decode_heads.fcn8s_head import FCN8sHead
from mm_leafdisease.models.decode_heads.leaf_decoder_head import LeafDecoderHead
from mm_leafdisease.models.decode_heads.leaf_instance_head import LeafInstanceHead
from mm_leafdisease.models.decode_heads.light_head import LightHead
from mm_leafdisease.models.decode_heads.summed_atrous_head import SummedAtrousHead
from mm_leafdisease.models.decode_heads.unet_heads import UNetDecoderHead, UNetPlusPlusHead
from mm_leafdisease.models.layers.cbam import LeafCBAM, LeafChannelAttention
from mm_leafdisease.models.losses.adaptive_sin_loss import AdaptiveSinLoss
from mm_leafdisease.models.losses.cross_entropy_loss import LeafCrossEntropyLoss
from mm_leafdisease.models.losses.dice_loss import LeafDiceLoss
from mm_leafdisease.models.losses.focal_loss import LeafFocalLoss
from mm_leafdisease.models.necks.mra_neck import MRANeck
from mm_leafdisease.models.necks.yolov3_spp_neck import YOLOv3SPPNeck

__all__ = [
    "ASPPDecoderHead",
    "AdaptiveSinLoss",
    "AxialDeepLabHead",
    "CBAMASPPHead",
    "DiseaseHead",
    "FCN8sHead",
    "LeafCBAM",
    "LeafChannelAttention",
    "LeafCrossEntropyLoss",
    "LeafDecoderHead",
    "LeafDiceLoss",
    "LeafFocalLoss",
    "LeafInstanceHead",
    "LightHead",
    "MRANeck",
    "OneKindAugPreProcessor",
    "SlimResNet",
    "SummedAtrousHead",
    "TimmEncoder",
    "UNetDecoderHead",
    "UNetPlusPlusHead",
    "VGG16PoolEncoder",
    "YOLOv3SPPNeck",
]
