"""Optimizers and their constructors."""
