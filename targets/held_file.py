"""A file that stays as it was when it was opened, without being kept in memory."""

import hashlib
import os
import weakref
from pathlib import Path

from targets.errors import UserError


class HeldFile:
    """It is kept open, so it outlives a conversion that replaces its folder."""

    def __init__(self, path: Path) -> None:
        self.path, self._descriptor = path, os.open(path, os.O_RDONLY)
        weakref.finalize(self, os.close, self._descriptor)
        self._size = os.fstat(self._descriptor).st_size
        self.sha256 = hashlib.sha256(self._content()).hexdigest()

    def _content(self) -> bytes:
        return os.pread(self._descriptor, self._size, 0)  # threads and forked processes share a descriptor's position

    def read(self) -> bytes:
        content = self._content()
        if hashlib.sha256(content).hexdigest() != self.sha256:
            raise UserError(f"{self.path} was overwritten while it was in use; start again, to use the new model")
        return content
