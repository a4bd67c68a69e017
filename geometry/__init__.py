"""Cameras, frames, transforms, clouds and meshes, and what several layers need of them."""
