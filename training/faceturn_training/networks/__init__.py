"""The compact, guided networks."""
