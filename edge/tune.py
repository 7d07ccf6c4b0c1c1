"""`python -m edge.tune`. Tuning calibrates and converts, so it lives above this package and takes over the process."""

import os
import sys

if __name__ == "__main__":
    os.execv(sys.executable, [sys.executable, "-m", "converters.tuning", *sys.argv[1:]])
