"""Attention blocks that necks and heads share."""
