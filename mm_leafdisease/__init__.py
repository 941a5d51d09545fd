"""Disease and percent severity of every leaf in a photo; a plugin for MMSeg and MMDet."""
