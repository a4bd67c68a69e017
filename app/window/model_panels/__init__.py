"""The Inspect page's tabs for an object's frame, symmetries and parts, and the making of textures."""
