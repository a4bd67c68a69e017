"""PCL's binary PCD."""

import numpy as np

from geometry.cloud import Cloud


def cloud_pcd(cloud: Cloud) -> bytes:
    """An organized cloud keeps its width, height and NaNs."""
    height, width = (1, *cloud.points.shape[:-1])[-2:]
    red, green, blue = np.moveaxis(cloud.colors.astype("<u4"), -1, 0)
    packed = (red << 16 | green << 8 | blue).view("<f4")  # PCL keeps a colour's bits in a float
    columns = np.concatenate([cloud.points, packed[..., None], cloud.normals], axis=-1, dtype="<f4")
    header = (
        "VERSION 0.7\nFIELDS x y z rgb normal_x normal_y normal_z\nSIZE 4 4 4 4 4 4 4\nTYPE F F F F F F F\n"
        f"COUNT 1 1 1 1 1 1 1\nWIDTH {width}\nHEIGHT {height}\nVIEWPOINT 0 0 0 1 0 0 0\nPOINTS {width * height}\n"
        "DATA binary\n"
    )
    return header.encode() + columns.tobytes()
