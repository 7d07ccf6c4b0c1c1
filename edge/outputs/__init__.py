"""Where results go: JSON lines, video, snapshots and MQTT."""
