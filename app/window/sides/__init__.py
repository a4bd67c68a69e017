"""An object's several scans, on the Inspect page."""
