"""From shapes and mask files to class ids on the upright photo."""
