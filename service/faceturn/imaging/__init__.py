"""Bytes to upright sRGB pixels and back."""
