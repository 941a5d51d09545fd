"""What runs inside MMEngine's Runner: schedulers, loops, hooks and metrics."""

from mm_leafdisease.utils.registration import register_all

# Now, rather than from the toolbox's import halfway through one of our modules.
register_all()
