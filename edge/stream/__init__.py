"""Sources, the frame pipeline and outputs."""
