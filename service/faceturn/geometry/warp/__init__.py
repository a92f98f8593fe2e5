"""Carries a photo's pixels to a new pose."""
