"""Readers and writers of annotations."""
