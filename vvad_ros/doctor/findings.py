"""What a check finds, and running one whose own failure is a finding too."""

from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from vvad_ros.errors import VvadError, first_line

OK, NOTE, FAULT = "ok", "note", "FAULT"


class Finding(NamedTuple):
    level: str  # a `NOTE` is worth knowing, and may be just as the user wants it
    text: str


def run_check(check: Callable[[], Iterable[Finding]]) -> Iterator[Finding]:
    """A broken installation fails in any way at all, and the other checks must still run."""
    try:
        yield from check()
    except VvadError as error:
        yield Finding(FAULT, str(error))
    except Exception as error:
        yield Finding(FAULT, f"{type(error).__name__}: {first_line(error)}")


def print_section(title: str, findings: Iterable[Finding]) -> int:
    """Each is printed as it is found, in case a later check ends the process. Counts the faults."""
    print(title, flush=True)
    faults = 0
    for level, text in findings:
        print(f"  {level:6}{text}", flush=True)
        faults += level == FAULT
    return faults
