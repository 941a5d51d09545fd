"""Losses for a decode head's `loss_decode`."""
