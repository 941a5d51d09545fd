"""Measures of disease, their scales and their statistics."""
