"""The dataset folder that LEAF_DATA names, and its classes and diseases."""

_base_ = []  # Lets the imports below run: without it, MMEngine would defer them.

import os

from mm_leafdisease.datasets.leaf_seg_dataset import dataset_names, outlined_share

data_root = os.path.abspath(os.path.expanduser(os.environ.get("LEAF_DATA") or "data/leaves"))
classes, diseases = dataset_names(data_root)
lesions_outlined = outlined_share(data_root)  # Only "all" teaches where a leaf ends.
