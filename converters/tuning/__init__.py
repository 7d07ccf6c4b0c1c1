"""Fitting a model to one scene: a cheaper network learns to give the original's results there."""
