"""The Runner, and the workers, scheduling and supervision that it wires up."""
