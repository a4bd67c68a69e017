"""A texture for a model, from the full-resolution colour images. `bake` has the steps."""
