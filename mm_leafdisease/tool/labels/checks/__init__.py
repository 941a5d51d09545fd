"""What can be wrong with labels, and how it is found and reported."""
