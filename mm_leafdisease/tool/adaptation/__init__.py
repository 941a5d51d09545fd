"""Fitting a correction to a model's lesions, from ratings or swatches, without torch."""
