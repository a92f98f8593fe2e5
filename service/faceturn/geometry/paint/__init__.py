"""Marks what the warp cannot supply, for a generator to paint."""
