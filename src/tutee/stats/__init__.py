"""Statistics on plain arrays: metrics, calibration, moments, the prior and the alignment of class names."""
