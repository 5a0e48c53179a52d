"""Checkpoint to one ONNX file."""
