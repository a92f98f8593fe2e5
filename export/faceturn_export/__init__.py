"""Checkpoints and third-party models to ONNX bundles, with parity checks."""
