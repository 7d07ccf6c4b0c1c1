"""Metrics, and running a model over a dataset."""
