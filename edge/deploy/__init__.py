"""`edge-yolo deploy`: pack a bundle with its installer, and install it over ssh."""
