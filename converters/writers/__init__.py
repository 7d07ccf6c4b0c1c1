"""From a calibration plan to each target's model file."""
