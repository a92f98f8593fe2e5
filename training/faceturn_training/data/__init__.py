"""From photos and clips to prepared faces, and from those to training samples."""
