"""The one exception that commands show without a traceback."""


class UserError(Exception):
    """A problem that the user can cure. The message is one line that names the cause and the cure."""


def first_line(error: BaseException) -> str:
    """A library's error, cut down to fit inside a UserError."""
    return next(iter(str(error).strip().splitlines()), type(error).__name__)
