"""MediaPipe's face networks: from Google's wheel, through PyTorch, to the shipped faces bundle."""
