"""Watching a runner: the live page, a window, metrics and health."""
