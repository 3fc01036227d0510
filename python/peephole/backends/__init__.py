"""The network outside the library: in PyTorch, to train and act, and in ONNX, to deploy."""
