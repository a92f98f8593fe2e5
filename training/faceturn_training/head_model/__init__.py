"""Builds the service's head model."""
