"""The exceptions that bad input and a failed GPU raise."""


class VvadError(Exception):
    """Something the user can put right. The message is one line with the cause and the cure."""


class GpuError(VvadError):
    """The GPU failed, and the CPU may not take over. No later image or recording would fare better,
    so code that skips bad input lets this one through."""


def first_line(error: BaseException) -> str:
    """A library's error, cut to fit inside a one-line message."""
    text = getattr(error, "strerror", None) or str(error)
    return text.strip().split("\n")[0].rstrip(".") or type(error).__name__
