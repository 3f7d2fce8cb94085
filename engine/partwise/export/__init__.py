"""A model as two ONNX graphs, and a script that runs them without PyTorch."""
