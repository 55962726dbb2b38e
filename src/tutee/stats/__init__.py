"""Metrics, calibration and the alignment of class names."""
