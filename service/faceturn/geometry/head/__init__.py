"""The head in 3D: its pose, shape and expression."""
