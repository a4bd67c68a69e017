"""Turntables, sensors, the virtual rig, calibration, and taking a scan."""
