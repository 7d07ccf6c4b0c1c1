"""Opening a URL. FFmpeg verifies a TLS certificate only when asked, and never passes the request on to HLS segments."""

import errno
import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, cast

import av
from av.container import InputContainer

from targets.errors import UserError

# Before PyAV 19, which has no such keyword, a title that is not UTF-8 would stop the video from opening.
LENIENT_METADATA: dict[str, Any] = {"metadata_errors": "replace"} if int(av.__version__.split(".")[0]) < 19 else {}
TLS_PORTS = {"https": 443, "rtmps": 443, "rtsps": 322}
OPT_OUT = "verify_tls = false (--no-verify-tls)"
_VERIFIES_RTSPS = av.library_versions["libavformat"] >= (62,)  # FFmpeg 8; earlier ones ignore the options
_PLAYLISTS = {"hls", "dash"}


@dataclass(frozen=True)
class Address:
    url: str = field(repr=False)  # with its secrets filled in
    ca_file: Path | None = None
    verify: bool = True
    _refusals: set[str] = field(default_factory=set, init=False, repr=False, compare=False)  # of a playlist's parts

    def __post_init__(self) -> None:
        if self.scheme == "rtsps" and self.verify and not _VERIFIES_RTSPS:
            raise UserError(
                f"PyAV {av.__version__} cannot verify an rtsps camera's certificate; install av 16 or later, "
                f"or accept any certificate with {OPT_OUT}"
            )
        if self.ca_file:
            from edge.sources.tls import tls_context

            tls_context(self.ca_file, self.verify)

    @property
    def scheme(self) -> str:
        return self.url.partition(":")[0]

    def open(self, timeout: tuple[float, float], **options: str) -> InputContainer:
        """`timeout` is for opening and for each read."""
        self._refusals.clear()
        options["tls_verify"] = str(int(self.verify))  # for plain HTTP too, which may redirect
        if self.verify and (authorities := self.ca_file or _system_authorities()):
            options["ca_file"] = str(authorities)
        if self.scheme.startswith("http"):
            try:
                return self._open(timeout, options | {"format_whitelist": ",".join(av.formats_available - _PLAYLISTS)})
            except av.FFmpegError as error:
                if error.errno != errno.EINVAL:
                    raise
            from edge.sources.tls import Fetcher

            fetcher = Fetcher(self.url, self.ca_file, self.verify, max(timeout), self._refusals.add)
            return self._open(timeout, options | {"http_persistent": "0", "http_multiple": "0"}, io_open=fetcher)
        return self._open(timeout, options)

    def _open(self, timeout: tuple[float, float], options: dict[str, str], **more: Any) -> InputContainer:
        return cast(InputContainer, av.open(self.url, options=options, timeout=timeout, **LENIENT_METADATA, **more))

    def certificate_problem(self, *, failed_to_connect: bool) -> str:
        """After a failure, which FFmpeg calls only an input/output error or invalid data."""
        whose, reason = "the TLS certificate of its segments", min(self._refusals, default="")
        if not reason and failed_to_connect and self.scheme in TLS_PORTS and self.verify:
            from edge.sources.tls import refusal

            whose, reason = "its TLS certificate", refusal(self.url, TLS_PORTS[self.scheme], self.ca_file)
        return reason and (
            f"{whose} is not trusted ({reason}); give it or its authority as the source's ca_file "
            f"(--ca-file), use the host name that it bears, or accept any with {OPT_OUT}"
        )


def _system_authorities() -> str | None:
    """The FFmpeg in a wheel looks where the system that built it kept them."""
    usual = (
        os.environ.get("SSL_CERT_FILE", ""),
        "/etc/ssl/certs/ca-certificates.crt",
        "/etc/pki/tls/certs/ca-bundle.crt",
        "/etc/ssl/cert.pem",
    )
    return next((path for path in usual if Path(path).is_file()), None)
