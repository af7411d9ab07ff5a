"""The library's one logger. Work that skips a bad recording, or leaves a GPU, says so here."""

import contextlib
import errno
import io
import logging
import os
import sys
from pathlib import Path
from typing import TextIO

from vvad_ros.core.names import printable

log = logging.getLogger("vvad_ros")


def _as_printable(record: logging.LogRecord) -> bool:
    """A file's name may hold bytes that no handler can write."""
    record.msg, record.args = printable(record.getMessage()), ()
    return True


log.addFilter(_as_printable)


def say(text: str, stream: TextIO) -> None:
    """Print news. Work goes on if no one reads it, because the terminal or the pipe has closed."""
    from tqdm import tqdm  # which keeps a progress bar below the line

    try:
        with tqdm.external_write_mode(stream):
            print(text, file=stream, flush=True)
    except OSError as error:
        if error.errno not in (errno.EIO, errno.EPIPE):
            raise
        discard(stream)


def discard(stream: TextIO) -> None:
    """Drop all that is written to it, so that Python does not fail again as it exits."""
    with Path(os.devnull).open("w") as nowhere:
        os.dup2(nowhere.fileno(), stream.fileno())


class _Terminal(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        message = record.getMessage()
        with contextlib.suppress(OSError):  # a full log file costs no work
            if record.levelno < logging.WARNING:
                say(message, sys.stdout)
            else:
                say(f"vvad: {record.levelname.lower()}: {message}", sys.stderr)


def log_to_terminal() -> None:
    """For our own processes: news goes to standard output, and faults to standard error."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # as standard error does
    log.handlers = [_Terminal()]
    log.setLevel(logging.INFO)
