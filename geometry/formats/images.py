"""PNG and JPEG. Python opens the files, because OpenCV cannot open every path on Windows."""

from pathlib import Path

import cv2
import numpy as np

from geometry.errors import InputError

LARGEST_FILE = 256 * 2**20
SUFFIXES = (".png", ".jpg", ".jpeg")

cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_SILENT)  # our own message names the file


def read_color(path: Path) -> np.ndarray:
    """RGB (height, width, 3), uint8, in the order in which the sensor stored the pixels."""
    return _read(path, cv2.IMREAD_COLOR_RGB | cv2.IMREAD_IGNORE_ORIENTATION)


def read_gray(path: Path) -> np.ndarray:
    """(height, width), in the file's own bit depth."""
    return _read(path, cv2.IMREAD_ANYDEPTH | cv2.IMREAD_IGNORE_ORIENTATION)


def read_depth_counts(path: Path) -> np.ndarray:
    counts = _read(path, cv2.IMREAD_UNCHANGED)
    if counts.dtype != np.uint16 or counts.ndim != 2:
        kind = f"{8 * counts.itemsize}-bit" + (" colour" if counts.ndim == 3 else "")
        raise InputError(f"{path} is {kind}, but depth must be a 16-bit grey PNG: save the sensor's raw readings.")
    return counts


def png(image: np.ndarray) -> bytes:
    """Encode an RGB, grey or 16-bit image, or a mask."""
    if image.dtype == bool:
        image = image.view(np.uint8) * np.uint8(255)
    return cv2.imencode(".png", cv2.cvtColor(image, cv2.COLOR_RGB2BGR) if image.ndim == 3 else image)[1].tobytes()


def _read(path: Path, flags: int) -> np.ndarray:
    try:
        if path.stat().st_size > LARGEST_FILE:
            raise InputError(f"{path} is over {LARGEST_FILE >> 20} MB, too large for a sensor's image: replace it.")
        image = cv2.imdecode(np.frombuffer(path.read_bytes(), np.uint8), flags)
    except OSError as error:
        raise InputError(f"{path} cannot be read ({error.strerror}): restore the file.") from error
    except cv2.error:
        image = None
    if image is None:
        raise InputError(f"{path} is cut short, damaged or not a PNG or JPEG image: copy or capture it again.")
    return image
