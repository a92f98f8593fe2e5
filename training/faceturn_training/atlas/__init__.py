"""Builds the atlas of the mean texture."""
