"""How each system learns."""
