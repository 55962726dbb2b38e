"""Learning one sample at a time without PyTorch: an ONNX graph is planned into a program that Numba kernels run."""
