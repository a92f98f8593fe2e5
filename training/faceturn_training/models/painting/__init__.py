"""Generators that paint the holes which geometry marks, and how they learn."""
