"""The library's one logger. Work that skips a bad recording, or leaves a GPU, says so here."""

import logging
import sys

log = logging.getLogger("vvad_ros")


class _Terminal(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        from tqdm import tqdm  # which keeps a progress bar below the line

        if record.levelno < logging.WARNING:
            tqdm.write(record.getMessage())
        else:
            tqdm.write(f"vvad: {record.levelname.lower()}: {record.getMessage()}", sys.stderr)


def log_to_terminal() -> None:
    """For our own processes: news goes to standard output, and faults to standard error."""
    log.handlers = [_Terminal()]
    log.setLevel(logging.INFO)
