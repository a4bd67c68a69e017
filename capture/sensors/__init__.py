"""The drivers of the RGB-D sensors. `discovery` is the way in."""
