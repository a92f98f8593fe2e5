"""Data preparation, networks, losses and the training loop."""
