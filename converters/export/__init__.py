"""A whole detector in a standard file, for other programs to run."""
