"""The Engine, and the stages that a photo passes through."""
