"""Finding the pose of each view of one scan."""
