"""Reading tables that people type, and writing CSV."""
