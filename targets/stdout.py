"""Keeping standard output for results, where a native library prints to it."""

import os
import sys
import threading

_turn = threading.Lock()
_descriptor = 1


def duplicate_stdout() -> int:
    """A new descriptor of the standard output that the process was started with."""
    with _turn:
        return os.dup(_descriptor)


def divert_native_stdout() -> None:
    """From now on, what native code prints goes to standard error. Python's own printing stays where it was."""
    global _descriptor
    with _turn:
        if _descriptor != 1 or sys.stdout is None:
            return
        _descriptor = os.dup(1)
        if (old := sys.__stdout__) and old is sys.stdout:
            old.flush()
            sys.stdout = os.fdopen(_descriptor, "w", 1, old.encoding, old.errors, closefd=False)
        os.dup2(2, 1)
