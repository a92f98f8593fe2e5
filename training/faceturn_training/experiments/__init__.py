"""The papers' experiments, each one command. docs/experiments.md has the results."""
