"""Fixed features of each kind of sample, as nodes of an ONNX graph."""
