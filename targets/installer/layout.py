"""Where an installation lives on the board."""

from pathlib import Path

NAME = "edge-yolo"  # of the service and of its user
HOME = Path("/opt", NAME)
RELEASES = HOME / "releases"
CURRENT = HOME / "current"
PREVIOUS = HOME / "previous"
SETTINGS = Path("/etc", NAME)
CONFIG = SETTINGS / "config.toml"
SECRETS = SETTINGS / "secrets.env"
CERTIFICATES = SETTINGS / "certificates"
COMMAND = Path("/usr/local/bin", NAME)
STATE = Path("/var/lib", NAME)
CACHE = Path("/var/cache", NAME)
UNIT = Path(f"/etc/systemd/system/{NAME}.service")
SELFTEST_UNIT = Path(f"/run/systemd/system/{NAME}-selftest.service")
LOCK = Path(f"/run/{NAME}-install.lock")
HIDDEN = ("/home", "/root", "/run/user")  # from the service, by ProtectHome
DEVICE_GROUPS = ("video", "render")
