"""Every check, in order. Each loads its own libraries, so a broken one costs only its section."""

import pkgutil
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import NamedTuple

from vvad_ros.errors import VvadError, first_line
from vvad_ros.settings import Settings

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


def checkup(settings: Settings) -> Iterator[tuple[str, Iterator[Finding]]]:
    """Each section's title and findings. A check runs as its findings are read."""
    for title, name, *arguments in (
        ("Versions", "installation:check_versions"),
        ("Model cache", "files:check_cache"),
        ("Videos, bags and sound", "files:check_recordings"),
        ("ROS", "installation:check_ros"),
        ("CPU", "devices:check_cpu", settings),
        ("GPU", "devices:check_gpu", settings),
    ):
        yield title, run_check(partial(_load_and_run, name, *arguments))


def _load_and_run(name: str, *arguments: object) -> Iterator[Finding]:
    return pkgutil.resolve_name(f"vvad_ros.doctor.{name}")(*arguments)
