"""The Kinect v2: through Microsoft's runtime on Windows, and through libfreenect2 elsewhere."""

import sys

from capture.sensors.kinect2 import freenect, microsoft

FAMILY = microsoft.FAMILY if sys.platform == "win32" else freenect.FAMILY
