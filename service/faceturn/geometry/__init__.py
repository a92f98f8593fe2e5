"""The head in 3D, and the warps that carry a photo's pixels to a new pose."""
