"""The entry point: parse, run one verb, and turn a fault into one line."""

import importlib
import logging
import os
import signal
import sys
from collections.abc import Sequence

from vvad_ros.cli.arguments import build_parser
from vvad_ros.errors import VvadError, first_line


def main(argv: Sequence[str] | None = None) -> int:
    arguments = build_parser().parse_args(argv)
    show_warnings()
    try:
        module = importlib.import_module(f"vvad_ros.cli.{arguments.verb.replace('-', '_')}")
        status: int = module.main(arguments)
    except VvadError as error:
        report(error)
    except BrokenPipeError:  # the reader, such as `head`, has had enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except OSError as error:
        report(f"{error.filename or 'output'}: {first_line(error)}: check permissions and space")
    except KeyboardInterrupt:
        print("vvad: interrupted", file=sys.stderr)
        return 130
    else:
        return status
    return 1


def report(error: VvadError | str) -> None:
    print(f"vvad: error: {error}", file=sys.stderr)


def warn(message: str) -> None:
    print(f"vvad: warning: {message}", file=sys.stderr)


class _Warnings(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        warn(record.getMessage())


def show_warnings() -> None:
    """Print what the library logs, such as a GPU's failure, as this command's own warnings."""
    logging.getLogger("vvad_ros").handlers = [_Warnings()]


def console() -> None:
    """`vvad`, as a process of its own."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that drafts are cleared away
    os.environ.setdefault("OPENCV_LOG_LEVEL", "OFF")  # its faults reach the user as ours
    sys.exit(main())
