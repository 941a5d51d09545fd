"""Drawn leaves, drawn backgrounds, and scenes composed of them."""
