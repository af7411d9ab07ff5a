"""`vvad doctor`."""

import argparse
import contextlib

from vvad_ros.doctor.checkup import checkup
from vvad_ros.doctor.findings import print_section
from vvad_ros.settings import Settings


def main(arguments: argparse.Namespace) -> int:
    settings = Settings(arguments.model, arguments.device, arguments.threads)
    with contextlib.suppress(ImportError):  # the checks will name the library
        from vvad_ros.process import tune_process

        tune_process()
    faults = sum(print_section(*section) for section in checkup(settings))
    print(f"\nFaults found: {faults}." if faults else "\nNo fault was found.")
    return int(faults > 0)
