"""Where a known object is in a scene, and how far to trust that."""
