"""From a mesh and posed frames to a texture: decimate, unwrap, align, even out, blend."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import cv2
import numpy as np

from geometry.decimation import decimated
from geometry.errors import ScanError
from geometry.frame import Frame
from geometry.mesh import Mesh
from geometry.progress import Progress, silent
from geometry.textured import TexturedMesh, looked_up
from geometry.threads import in_parallel
from reconstruction.texture.agreement import evened, realigned
from reconstruction.texture.atlas import Texels, unwrapped
from reconstruction.texture.blending import blended
from reconstruction.texture.filling import filled
from reconstruction.texture.photos import Photo, Sight
from reconstruction.texture.sharpening import sharpened

FACES = 5000
MOST_VIEWS = 40
MOST_TEXELS = 800_000
ZOOM = 3
"""Texels across a pixel. Each view samples the print at other places, so together they hold more than one does."""
ALIGNMENT_BLURS = (2.5, 1.8, 1.2, 0.7)
"""Pixels, for each round."""
SOFTNESS = 0.8
"""The blur in pixels that a lens, a colour mosaic and a pixel's own width make together."""


class PosedFrame(NamedTuple):
    read: Callable[[], Frame]
    """Called at most once, on any thread."""
    object_from_camera: np.ndarray
    """Of the depth camera."""


def bake(mesh: Mesh, frames: Sequence[PosedFrame], progress: Progress = silent) -> TexturedMesh:
    """The frames may come from any number of scans and sensors."""
    steps = 3 + len(ALIGNMENT_BLURS)
    progress("Reading the images", 0, steps)
    chosen = [frames[index] for index in np.linspace(0, len(frames) - 1, min(len(frames), MOST_VIEWS)).astype(int)]
    bounds = mesh.bounds
    photos = list(in_parallel(lambda frame: Photo.of(frame.read(), frame.object_from_camera, bounds), chosen))
    finest = min(photo.pixel_size for photo in photos)

    progress("Laying the surface flat", 1, steps)
    texel_size = max(finest / ZOOM, float(np.sqrt(mesh.face_areas.sum() / MOST_TEXELS)))
    flat = unwrapped(decimated(mesh, FACES), texel_size)
    sights, texels = list(in_parallel(partial(Sight.of, flat=flat), photos)), Texels.of(flat)
    coarse = texels.halved()
    consensus = _consensus(coarse, sights, finest)
    for done, blur in enumerate(ALIGNMENT_BLURS, 2):
        progress("Aligning the images", done, steps)
        sights = list(in_parallel(partial(realigned, consensus=consensus, blur=blur), sights))
        consensus = _consensus(coarse, sights, finest)

    progress("Blending the texture", steps - 1, steps)
    colors, seen = blended(texels, in_parallel(partial(_finished, consensus=consensus), sights), finest, 6)
    image = texels.image(filled(flat.mesh, texels, colors, seen))
    image = sharpened(image, SOFTNESS * finest / texel_size)
    return replace(flat, image=np.rint(image).astype(np.uint8))


def _consensus(texels: Texels, sights: Sequence[Sight], finest: float) -> np.ndarray:
    """An atlas in which many views share each texel, so that their light averages out and leaves no seam."""
    colors, seen = blended(texels, in_parallel(lambda sight: (sight, sight.aligned(), sight.trust), sights), finest, 2)
    if not seen.any():
        raise ScanError("The colour images show too little of the object for a texture: move the sensor closer.")
    return texels.image(colors)


def _finished(sight: Sight, consensus: np.ndarray) -> tuple[Sight, np.ndarray, np.ndarray]:
    """The photo in the light of the consensus, and enlarged so that sampling it blurs no further; and its trust."""
    gain, trust = evened(sight.aligned(), looked_up(consensus, sight.places), sight.trust)
    large = sight.aligned(zoom=2)
    return sight, large * cv2.resize(gain, large.shape[1::-1]), trust
