"""The networks, and how each system learns."""
