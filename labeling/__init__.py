"""Masks, poses, visibility and edit history for the instances of a scene."""
