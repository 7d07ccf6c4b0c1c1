"""Side-by-side speed against other runners. `make bench` runs it."""
