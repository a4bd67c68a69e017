"""Measuring a rig: where its table is, and what its sensors truly see."""
