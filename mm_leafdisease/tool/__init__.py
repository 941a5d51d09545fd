"""The measuring tool: photos in, each leaf's disease and severity out."""
