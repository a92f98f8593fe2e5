"""Trains the network that finds what covers a face."""
