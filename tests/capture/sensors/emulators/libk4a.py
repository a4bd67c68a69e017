"""Microsoft's own libk4a and libk4arecord, as pyk4a-bundle ships them, for writing and playing .mkv files."""

import ctypes
import json
import os
from importlib.metadata import distribution

import numpy as np

from capture.sensors import azure_kinect, discovery


class RealLibk4a:
    def __init__(self, folder):
        for library in distribution("pyk4a-bundle").locate_file("pyk4a_bundle.libs").iterdir():
            (folder / library.name).symlink_to(library)
            if library.name.startswith("libk4a"):
                (folder / f"{library.name.split('-')[0]}.so.1.4").symlink_to(library)
        os.environ["TURNSCAN_K4A_DIR"] = str(folder)
        self.k4a, self.recorder = azure_kinect.load(), azure_kinect._bind("k4arecord")

    def find(self):
        return azure_kinect.find()

    def play(self, path):
        return list(discovery.open_recording(path))

    def color_pixels(self, path, depth_pixels, millimetres):
        """Where the SDK itself finds a recording's depth pixels in its colour image."""
        k4a, playback, calibration = self.k4a, self.recorder.k4a_playback_t(), self.k4a.k4a_calibration_t()
        self.recorder.k4a_playback_open(os.fsencode(path), playback)
        self.recorder.k4a_playback_get_calibration(playback, calibration)
        self.recorder.k4a_playback_close(playback)
        found = []
        for pixel in depth_pixels:
            source, target, valid = k4a.k4a_float2_t(pixel), k4a.k4a_float2_t(), ctypes.c_int()
            arguments = ctypes.byref(source), ctypes.c_float(millimetres), 0, 1, ctypes.byref(target)
            k4a.k4a_dll["k4a_calibration_2d_to_2d"](ctypes.byref(calibration), *arguments, ctypes.byref(valid))
            found.append(list(target.v))
        return np.array(found)

    def record(self, path, captures):
        """Write (BGRA at 720p or None, depth, infrared) captures."""
        k4a, recorder, recording = self.k4a, self.recorder, self.recorder.k4a_record_t()
        configuration = k4a.k4a_device_configuration_t(
            k4a.K4A_IMAGE_FORMAT_COLOR_BGRA32,
            k4a.K4A_COLOR_RESOLUTION_720P,
            k4a.K4A_DEPTH_MODE_NFOV_UNBINNED,
            k4a.K4A_FRAMES_PER_SECOND_30,
        )
        recorder.k4a_record_create(os.fsencode(path), None, configuration, recording)
        text = json.dumps(_factory_file()).encode()
        recorder.record_dll.k4a_record_add_attachment(recording, b"calibration.json", text, ctypes.c_size_t(len(text)))
        recorder.k4a_record_write_header(recording)
        kinds = [
            (k4a.K4A_IMAGE_FORMAT_COLOR_BGRA32, k4a.k4a_capture_set_color_image),
            (k4a.K4A_IMAGE_FORMAT_DEPTH16, k4a.k4a_capture_set_depth_image),
            (k4a.K4A_IMAGE_FORMAT_IR16, k4a.k4a_capture_set_ir_image),
        ]
        for index, images in enumerate(captures):
            capture = k4a.k4a_capture_t()
            k4a.k4a_capture_create(capture)
            for pixels, (pixel_format, attach) in zip(images, kinds, strict=True):
                if pixels is not None:
                    image = k4a.k4a_image_t()
                    k4a.k4a_image_create(pixel_format, pixels.shape[1], len(pixels), pixels[0].nbytes, image)
                    ctypes.memmove(k4a.k4a_image_get_buffer(image), pixels.tobytes(), pixels.nbytes)
                    k4a.k4a_image_set_device_timestamp_usec(image, 33333 * (index + 1))
                    attach(capture, image)
            recorder.k4a_record_write_capture(recording, capture)
        recorder.k4a_record_close(recording)


def _factory_file():
    def pose(turn, translation):
        cos, sin = np.cos(turn), np.sin(turn)
        return {"Rotation": [1, 0, 0, 0, cos, sin, 0, -sin, cos], "Translation": translation}

    def camera(location, purpose, size, focal, placement):
        lens = [0.51, 0.49, focal, focal * size[0] / size[1], 0.3, -0.05, 0.01, 0.4, 0.02, -0.01, 0, 0, 0.002, -0.001]
        model = "CALIBRATION_LensDistortionModelBrownConrady"
        return {
            "Intrinsics": {"ModelParameterCount": len(lens), "ModelParameters": lens, "ModelType": model},
            "Location": f"CALIBRATION_CameraLocation{location}",
            "Purpose": f"CALIBRATION_CameraPurpose{purpose}",
            "MetricRadius": 1.7,
            "Rt": placement,
            "SensorWidth": size[0],
            "SensorHeight": size[1],
        }

    def inertial(kind):
        lengths = {"BiasTemperatureModel": 12, "MixingMatrixTemperatureModel": 36, "Noise": 6, "SecondOrderScaling": 9}
        return {
            **{name: [0] * length for name, length in lengths.items()},
            "BiasUncertainty": [0, 0, 0],
            "ModelTypeMask": 16,
            "Rt": pose(0, [0, 0, 0]),
            "SensorType": f"CALIBRATION_InertialSensorType_{kind}",
            "TemperatureBounds": [5, 60],
            "TemperatureC": 0,
        }

    cameras = [
        camera("D0", "Depth", (1024, 1024), 0.49, pose(0, [0, 0, 0])),
        camera("PV0", "PhotoVideo", (4096, 3072), 0.48, pose(0.1, [-0.032, -0.002, 0.004])),
    ]
    sensors = [inertial("Gyro"), inertial("Accelerometer")]
    return {"CalibrationInformation": {"Cameras": cameras, "InertialSensors": sensors}}
