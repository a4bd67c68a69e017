"""A frame and a mesh on disk to the mesh's pose in that frame."""

from pathlib import Path

import numpy as np

from dataset.frame_file import read_frame
from geometry.errors import InputError
from geometry.formats.meshes import in_metres, read_mesh, size_text
from geometry.progress import Progress, silent
from geometry.transforms import rigid
from labeling.poses.click import find_pose
from labeling.poses.model import PoseModel
from labeling.poses.observation import Observation
from labeling.poses.proposals import propose
from labeling.poses.score import Candidate, Fit


def pose_in_frame(
    frame_path: Path, mesh_path: Path, unit: str, click: tuple[float, float] | None, progress: Progress = silent
) -> list[Candidate]:
    """The pose and its runners-up. If nothing is like the model, the one pose given scores 0."""
    frame, mesh = read_frame(frame_path), in_metres(read_mesh(mesh_path), unit, mesh_path)
    if not frame.depth.any():
        raise InputError(f"{frame_path} has no depth, which finding a pose needs: give a frame from an RGB-D sensor.")
    progress(f"Preparing the model, {size_text(mesh)}", 0, 2)
    model, seen = PoseModel.of(mesh), Observation(frame)
    progress("Searching", 1, 2)
    if click:
        candidates = find_pose(model, seen, click)
    else:
        candidates = next((proposal.candidates for proposal in propose({1: model}, seen)), [])
    color = frame.calibration.color
    ahead = color.directions(np.array(click or (color.cx, color.cy))) * np.median(frame.depth[frame.depth > 0])
    return candidates or [Candidate(rigid(translation=ahead - model.shape.centre), Fit(), 0.0)]
