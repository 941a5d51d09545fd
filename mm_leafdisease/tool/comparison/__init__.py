"""Training several configs under several seeds, and their table of scores."""
