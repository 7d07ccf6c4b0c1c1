"""The torch networks and their checkpoints."""
