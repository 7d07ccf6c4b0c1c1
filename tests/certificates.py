import shutil
import subprocess

import pytest


def certificate(path, authority=None):
    """Write one for 127.0.0.1, with its key beside it as .key. Without an `authority`, it signs itself."""
    if not shutil.which("openssl"):
        pytest.skip("needs openssl")
    key = "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-keyout", path.with_suffix(".key")
    subject = "-subj", f"/CN={path.stem}", "-addext", "subjectAltName=IP:127.0.0.1"
    signer = ("-CA", authority, "-CAkey", authority.with_suffix(".key")) if authority else ()
    subprocess.run(["openssl", "req", "-x509", *key, *subject, *signer, "-out", path], check=True, capture_output=True)
    return path
