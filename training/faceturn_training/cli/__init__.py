"""Training's commands. Each imports its work only when it is run."""
