"""Metrics for MMEngine's validation and test loops."""
