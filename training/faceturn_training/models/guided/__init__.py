"""The compact, guided networks, and how they learn."""
