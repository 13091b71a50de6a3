"""Random valid graphs that resemble what the standard rules look for, checked with ONNX Runtime."""
