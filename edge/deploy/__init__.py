"""`python -m edge.deploy`: pack a bundle with its installer, and install it over ssh."""
