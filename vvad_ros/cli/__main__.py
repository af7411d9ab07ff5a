"""`python -m vvad_ros.cli` is `vvad`."""

from vvad_ros.cli.main import console

console()
