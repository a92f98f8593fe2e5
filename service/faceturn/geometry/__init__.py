"""The head in 3D, and the warps that carry a photo's pixels to a new pose."""

VERSION = 1
"""Generators are trained against one version of the head model and the guide."""
