"""From the views of a scan to a model."""
