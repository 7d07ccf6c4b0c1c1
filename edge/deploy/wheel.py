"""Packing the running edge-yolo as a wheel. This needs no checkout, build tool or network."""

import base64
import hashlib
import importlib.metadata
import importlib.util
import re
import zipfile
from pathlib import Path

PACKAGES = ("calibration", "converters", "edge", "targets")
_WHEEL = b"Wheel-Version: 1.0\nGenerator: edge-yolo\nRoot-Is-Purelib: true\nTag: py3-none-any\n"


def _package_files() -> dict[str, bytes]:
    files = {}
    for package in PACKAGES:
        spec = importlib.util.find_spec(package)
        assert spec and spec.origin
        folder = Path(spec.origin).parent
        for path in sorted(filter(Path.is_file, folder.rglob("*"))):
            name = path.relative_to(folder.parent)
            if not any(part == "__pycache__" or part.startswith(".") for part in name.parts):
                files[name.as_posix()] = path.read_bytes()
    return files


def _record_line(name: str, content: bytes) -> str:
    digest = base64.urlsafe_b64encode(hashlib.sha256(content).digest()).rstrip(b"=").decode()
    return f"{name},sha256={digest},{len(content)}\n"


def write_wheel(folder: Path) -> Path:
    installed = importlib.metadata.distribution("edge-yolo")
    files = _package_files()
    # Given an equal version, pip would keep an edge-yolo that the board's system Python already has.
    code = hashlib.sha256(b"".join(files.values())).hexdigest()[:8]
    version = f"{installed.version.partition('+')[0]}+g{code}"
    metadata = re.sub(r"(?m)^Version: .*", f"Version: {version}", installed.read_text("METADATA") or "", count=1)
    info = f"edge_yolo-{version}.dist-info"
    files[f"{info}/METADATA"] = metadata.encode()
    files[f"{info}/WHEEL"] = _WHEEL
    files[f"{info}/entry_points.txt"] = (installed.read_text("entry_points.txt") or "").encode()
    files[f"{info}/licenses/LICENSE"] = (installed.read_text("licenses/LICENSE") or "").encode()
    record = "".join(_record_line(name, content) for name, content in files.items())
    files[f"{info}/RECORD"] = f"{record}{info}/RECORD,,\n".encode()
    path = folder / f"edge_yolo-{version}-py3-none-any.whl"
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as wheel:
        for name, content in files.items():
            wheel.writestr(name, content)
    return path
