"""Architectures, the batch loop and conversion to ONNX: everything that needs PyTorch."""

from tutee.training.conversion import restore

__all__ = ["restore"]
