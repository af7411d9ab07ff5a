"""Every check, in order. Each loads its own libraries, so a broken one costs only its section."""

import pkgutil
from collections.abc import Iterator
from functools import partial

from vvad_ros.doctor.findings import Finding, run_check
from vvad_ros.settings import Settings


def checkup(settings: Settings) -> Iterator[tuple[str, Iterator[Finding]]]:
    """Each section's title and findings. A check runs as its findings are read."""
    for title, name, *arguments in (
        ("Versions", "versions:check"),
        ("Model cache", "models:check"),
        ("Videos, bags and sound", "recordings:check"),
        ("ROS", "ros:check"),
        ("CPU", "devices:check_cpu", settings),
        ("GPU", "devices:check_gpu", settings),
    ):
        yield title, run_check(partial(_load_and_run, name, *arguments))


def _load_and_run(name: str, *arguments: object) -> Iterator[Finding]:
    return pkgutil.resolve_name(f"vvad_ros.doctor.{name}")(*arguments)
