"""Other programs' model files, read into our layer list."""
