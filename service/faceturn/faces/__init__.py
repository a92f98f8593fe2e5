"""Finding faces: detection, dense mesh, pose and person matte."""
