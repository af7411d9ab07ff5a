"""The exceptions that bad input and a failed GPU raise."""

import re


class VvadError(Exception):
    """Something the user can put right. The message is one line with the cause and the cure."""


class GpuError(VvadError):
    """The GPU failed, and the CPU may not take over. No later image or recording would fare better,
    so code that skips bad input lets this one through."""


def first_line(error: BaseException) -> str:
    """A library's error, cut to fit inside a one-line message."""
    text = getattr(error, "strerror", None) or str(error)
    return text.strip().split("\n")[0].rstrip(".") or type(error).__name__


def kind_of(message: str) -> str:
    """The same for two messages that differ only in their numbers."""
    return re.sub(r"[-+]?\d+", "", message)
