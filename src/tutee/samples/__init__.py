"""Samples, their layout, splits and readers."""
