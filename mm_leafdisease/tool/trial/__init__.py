"""From measured leaves to the answer of a field trial."""
