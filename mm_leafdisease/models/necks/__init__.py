"""Necks, for segmentors and detectors alike."""
