"""Images in; activation ranges and rounded weights out. Written once, for all targets."""
