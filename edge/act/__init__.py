"""From detections to something to act on: tracks, zones, lines, events and MQTT."""
