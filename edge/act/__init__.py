"""Tracks, zones, lines and events: detections in, events out."""
