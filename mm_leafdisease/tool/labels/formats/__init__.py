"""Finding label files and their photos, and one reader for each format."""
