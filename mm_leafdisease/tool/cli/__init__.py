"""The `leafdisease` command: argument parsing and printing only."""
