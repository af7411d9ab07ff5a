"""`vvad check`."""

import argparse
import time
from pathlib import Path

from vvad_ros.checking.check import check
from vvad_ros.checking.junit import write_junit
from vvad_ros.cli.arguments import settings_from
from vvad_ros.cli.destinations import PICTURES, check_destinations, check_suffix
from vvad_ros.cli.judge import models_of, setup_from
from vvad_ros.cli.main import warn
from vvad_ros.errors import VvadError
from vvad_ros.process import tune_process
from vvad_ros.settings import CheckSettings


def main(arguments: argparse.Namespace) -> int:
    recording, expect, update = arguments.input, arguments.expect, arguments.update
    settings, setup = settings_from(arguments, CheckSettings), setup_from(arguments)
    check_suffix("--plot", arguments.plot, PICTURES)
    outputs, inputs = [arguments.junit, arguments.plot], [Path(recording), *models_of(setup)]
    check_destinations(outputs, [*inputs, expect])
    if update:
        check_suffix("with --update, --expect", expect, [".csv"])
        check_destinations([expect], inputs)

    tune_process()
    start = time.monotonic()
    try:
        comparison = check(recording, expect, settings, setup, warn, update)
    except VvadError as error:
        if arguments.junit:
            write_junit(arguments.junit, recording, error, time.monotonic() - start)
        raise
    stretches = sum(map(len, comparison.found.values()))
    print(f"Wrote {expect}. Stretches of speech: {stretches}." if update else comparison)
    if arguments.junit:
        write_junit(arguments.junit, recording, comparison, time.monotonic() - start)
    if arguments.plot:
        from vvad_ros.checking.chart import plot_comparison  # matplotlib is slow to load

        plot_comparison(comparison, arguments.plot)
    return int(bool(comparison.differences))
