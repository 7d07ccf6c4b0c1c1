"""Messages to systemd, for a unit of Type=notify."""

import os
from contextlib import suppress


def under_systemd() -> bool:
    return bool(os.environ.get("NOTIFY_SOCKET"))


def notify(**fields: object) -> None:
    """Send fields such as READY=1. Never blocks or fails, and does nothing outside systemd."""
    if not under_systemd():
        return
    import socket

    address = os.environ["NOTIFY_SOCKET"]
    # A line break in a value would start a field of its own.
    message = "\n".join(f"{name}={' '.join(str(value).split())[:2000]}" for name, value in fields.items())
    with suppress(OSError), socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as sender:
        sender.setblocking(False)
        sender.sendto(message.encode(errors="replace"), "\0" + address[1:] if address[0] == "@" else address)


def watchdog_seconds() -> float | None:
    """How long systemd waits for WATCHDOG=1 from this process, if it does."""
    ours = os.environ.get("WATCHDOG_PID", str(os.getpid())) == str(os.getpid())
    period = os.environ.get("WATCHDOG_USEC", "")
    return int(period) / 1e6 if ours and period.isdecimal() and int(period) else None
