"""Datasets and transforms for the views of a dataset folder."""

from mm_leafdisease.utils.registration import register_all

# Now, rather than from the toolbox's import halfway through one of our modules.
register_all()
