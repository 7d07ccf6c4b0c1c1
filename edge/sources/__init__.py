"""Cameras, streams, videos and folders, giving frames."""
