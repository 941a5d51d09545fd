"""From labels to a finished cascade: what to train, for how long, and resuming."""
