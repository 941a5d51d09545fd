"""What a command exits with, when not with 0."""

SOME_FAILED, NOTHING_DONE = 1, 2
