"""From a picture to boxes, with NumPy and OpenCV only."""
