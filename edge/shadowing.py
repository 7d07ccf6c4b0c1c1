"""Our packages have common names, and Python looks in the working folder first."""

import importlib.util
import sys
from pathlib import Path


def refuse_shadow(package: str) -> None:
    """Stop before a user's own module of that name is imported, and so run."""
    spec = importlib.util.find_spec(package)
    if (
        spec
        and spec.origin
        and Path(spec.origin).resolve() != (Path(__file__).parents[1] / package / "__init__.py").resolve()
    ):
        message = f"{spec.origin} hides edge-yolo's own {package} package; rename it, or run from another folder"
        if sys.argv[:1] != ["-m"]:
            raise ImportError(message)
        print("error:", message, file=sys.stderr)
        sys.exit(2)
