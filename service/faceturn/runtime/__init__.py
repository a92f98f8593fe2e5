"""Model bundles, ONNX Runtime sessions and the batcher in front of each."""

import os

# ONNX Runtime reads this once, as it is imported.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
