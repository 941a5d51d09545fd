"""The pipeline from a photo to its measured leaves."""
