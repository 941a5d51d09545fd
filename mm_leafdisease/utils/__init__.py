"""What the plugin and the tool share, and is not about leaves."""
