"""The folder that `prepare` writes."""
