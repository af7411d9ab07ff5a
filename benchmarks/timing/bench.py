"""What the parts share: their inputs, tables, targets, and measuring another process."""

import argparse
import os
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from timing.scenes import Footage, Scene
from vvad_ros.core.tables import markdown_row, markdown_table

VVAD = [sys.executable, "-m", "vvad_ros.cli"]
WATCH = Path(__file__).with_name("watch.py")


@dataclass(kw_only=True)
class Targets:
    verdicts: list[tuple[bool, str]] = field(default_factory=list)

    def target(self, name: str, value: float, most: float) -> None:
        self.verdicts.append((value <= most, f"{name}: {value:.3g}, at most {most:.3g}"))

    def report(self) -> int:
        """Returns the exit status."""
        print()
        for met, line in self.verdicts:
            print(f"{'met' if met else 'MISSED':6} {line}")
        return int(not all(met for met, _ in self.verdicts))


@dataclass
class Bench(Targets):
    arguments: argparse.Namespace
    footage: Footage
    scenes: list[Scene]
    folder: Path


def table(title: str, *columns: str) -> None:
    print(f"\n### {title}\n\n{markdown_table([columns])}")


def row(*cells: object) -> None:
    print(markdown_row(cells), flush=True)


class Usage(NamedTuple):
    wall: float  # seconds
    cpu: float  # seconds, over all threads and children
    megabytes: float  # the peak, of the process itself
    output: str


def run(command: Sequence[object]) -> Usage:
    with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as errors:
        start, peak = time.perf_counter(), 0.0
        process = subprocess.Popen(list(map(str, command)), stdout=output, stderr=errors)
        # The kernel's own figure for a child's peak includes its parent's.
        while not (ended := os.wait4(process.pid, os.WNOHANG))[0]:
            peak = megabytes(process.pid, peak=True) or peak
            time.sleep(0.005)
        wall, process.returncode = time.perf_counter() - start, ended[1]
        output.seek(0)
        errors.seek(0)
        if process.returncode:
            sys.exit(f"{' '.join(process.args)} failed:\n{errors.read()}")
        return Usage(wall, ended[2].ru_utime + ended[2].ru_stime, peak, output.read())


def megabytes(pid: int | str, peak: bool = False) -> float:
    """Resident; 0 once it has ended."""
    name = "VmHWM" if peak else "VmRSS"
    found = re.search(rf"{name}:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())
    return int(found[1]) * 1024 / 1e6 if found else 0.0


def cpu_seconds(pid: int) -> float:
    """Over all threads, from the kernel's clock for that process, which is exact."""
    return time.clock_gettime(~pid << 3 | 2)
