"""The project's own measure of a model, on any prepared data."""
