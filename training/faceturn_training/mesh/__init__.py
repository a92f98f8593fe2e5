"""The wide mesh: labels for turned heads, and the network that learns from them."""
