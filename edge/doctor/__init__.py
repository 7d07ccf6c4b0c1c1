"""`edge-yolo doctor`: what this machine has, what is wrong with it, and the cure."""
