"""The entry point: parse, run one verb, and turn a fault into one line."""

import contextlib
import os
import signal
import sys
from collections.abc import Sequence

from vvad_ros.cli import commands
from vvad_ros.cli.arguments import build_parser
from vvad_ros.core.log import log, log_to_terminal
from vvad_ros.errors import VvadError, first_line


def main(argv: Sequence[str] | None = None) -> int:
    arguments = build_parser().parse_args(argv)
    log_to_terminal()
    try:
        with contextlib.suppress(ImportError):  # `vvad doctor` must run without OpenCV
            from vvad_ros.core.tuning import tune_process

            tune_process()
        status: int = getattr(commands, arguments.verb.replace("-", "_"))(arguments)
    except VvadError as error:
        log.error(error)
    except BrokenPipeError:  # the reader, such as `head`, has had enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except OSError as error:
        log.error(f"{error.filename or 'output'}: {first_line(error)}: check permissions and space")
    except KeyboardInterrupt:
        print("vvad: interrupted", file=sys.stderr)
        return 130
    else:
        return status
    return 1


def console() -> None:
    """`vvad`, as a process of its own."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that drafts are cleared away
    os.environ.setdefault("OPENCV_LOG_LEVEL", "OFF")  # its faults reach the user as ours
    sys.exit(main())
