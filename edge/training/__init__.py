"""Training: loss, assignment, augmentation, anchors and the loop."""
