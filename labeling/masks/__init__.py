"""Masks from gestures: `MaskTools` answers them for one frame."""
