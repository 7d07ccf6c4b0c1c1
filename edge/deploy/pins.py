"""The newest version of each library that a board may install: the one that this workstation has.

They are ceilings, since a board's Python, NumPy or C library may be too old for that very version.
"""

import re
from contextlib import suppress
from importlib.metadata import PackageNotFoundError, distribution

from targets.installer.environment import canonical, numbers_of

# For what a workstation may lack, as only boards or older Pythons need it.
_KNOWN_GOOD = {"paho-mqtt": "2.2.0", "prometheus-client": "0.27.0", "tomli": "2.5.0", "tflite-runtime": "2.14.0"}


def pinned_versions(target: str) -> dict[str, str]:
    pins: dict[str, str] = {}

    def visit(name: str, extras: tuple[str, ...]) -> None:
        for requirement in distribution(name).requires or ():
            wanted, _, marker = requirement.partition(";")
            needed, extra = canonical(re.split(r"[^\w.-]", wanted)[0]), re.search(r"extra *== *['\"]([\w-]+)", marker)
            if needed in pins or (extra and extra[1] not in extras):
                continue
            with suppress(PackageNotFoundError):
                version, floor = distribution(needed).version.partition("+")[0], re.search(r">= *([\d.]+)", wanted)
                if not floor or numbers_of(version) >= numbers_of(floor[1]):
                    pins[needed] = version
                    visit(needed, ())

    visit("edge-yolo", (target, "media", "service"))
    return dict(sorted((_KNOWN_GOOD | pins).items()))
