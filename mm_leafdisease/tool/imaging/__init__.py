"""Decoding photos, and the geometry of crops."""
