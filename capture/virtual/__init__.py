"""A simulated turntable and sensors, whose truth is known exactly."""
