"""The results folder: its tables, and the journal that lets a run resume."""
