"""The head in 3D, and the warps that carry a photo's pixels to a new pose."""

CROP_VERSION = 1
"""Of the squares cut around a head and a face. Prepared data and every bundle need their own."""

GUIDE_VERSION = 2
"""Of what guided generators read. A new one only adds, so it still serves the older ones."""
