"""The one exception that bad input raises."""


class VvadError(Exception):
    """Something the user can put right. The message is one line with the cause and the cure."""


def first_line(error: BaseException) -> str:
    """A library's error, cut to fit inside a one-line message."""
    text = getattr(error, "strerror", None) or str(error)
    return text.strip().split("\n")[0].rstrip(".") or type(error).__name__
