"""Turn a face to a new pose and keep who it is."""
