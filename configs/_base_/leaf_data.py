"""The dataset folder that LEAF_DATA names, and its classes and diseases."""

_base_ = []  # Lets the import below run: without it, MMEngine would defer it.

from mm_leafdisease.datasets.leaf_data import leaf_data

data_root, classes, diseases, lesions_outlined = leaf_data()
