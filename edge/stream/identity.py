"""What health, metrics and events call the model."""

import hashlib

from edge.detection.bundle import Bundle


def model_name(bundle: Bundle) -> str:
    """The weights' name and a hash of the converted model. A deployment keeps both, unlike the folder's name."""
    hashes = [bundle.file(name).sha256 for name in (bundle.model_file, *bundle.companion_files)]
    return f"{bundle.origin.get('weights') or 'model'}@{hashlib.sha256(''.join(hashes).encode()).hexdigest()[:8]}"
