"""Datasets and transforms."""

from mm_leafdisease.datasets.leaf_box_dataset import LeafBoxDataset
from mm_leafdisease.datasets.leaf_samples import LeafSamples
from mm_leafdisease.datasets.leaf_seg_dataset import LeafSegDataset
from mm_leafdisease.datasets.paired_seg_dataset import PairedSegDataset
from mm_leafdisease.datasets.transforms import LeafResize, LeafTestCondition, StageResize

__all__ = [
    "LeafBoxDataset",
    "LeafResize",
    "LeafSamples",
    "LeafSegDataset",
    "LeafTestCondition",
    "PairedSegDataset",
    "StageResize",
]
