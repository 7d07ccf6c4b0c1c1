"""Images in; activation grids and rounded weights out. Written once, for all targets."""
