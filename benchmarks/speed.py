"""Time every interface, beside MediaPipe's face mesh, and check the targets.

`make bench` runs it in the ROS workspace. It prints the tables of docs/performance.md, and exits
with 1 if a target is missed.
"""

import argparse
import importlib
import os
import platform
import re
import subprocess
import sys
import tempfile
from pathlib import Path

from timing.bench import Bench
from timing.scenes import SCENES, Footage

PARTS = ("python", "command", "node", "newcomers", "scaling", "others", "gpu")
PEER = Path(__file__).parent.parent / ".workspace" / "peer"


def peer_python() -> Path:
    """MediaPipe pins NumPy 1 and has no build after Python 3.12, so it gets its own environment."""
    if not (PEER / "installed").exists():
        print(f"Installing MediaPipe in {PEER}", file=sys.stderr)
        python = next(Path("/usr/bin").glob("python3.1[012]"), None)
        if not python:
            sys.exit("MediaPipe needs Python 3.10 to 3.12: install it there, and give --peer")
        subprocess.run([python, "-m", "venv", PEER], check=True)
        subprocess.run([PEER / "bin/pip", "install", "--quiet", "mediapipe==0.10.21"], check=True)
        (PEER / "installed").touch()
    return PEER / "bin/python"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--only", nargs="+", choices=PARTS, default=PARTS, metavar="PART", help=", ".join(PARTS))
    add("--footage", nargs="+", type=Path, metavar="VIDEO", help="of one person each")
    add("--scenes", default="", metavar="REGEX", help="for example '640x480, [14]'")
    add("--peer", type=Path, metavar="PYTHON", help="an interpreter that has mediapipe 0.10.21")
    add("--plot", type=Path, metavar="FILE", help="a picture of the Python part")
    add("--camera-qos", choices=["reliable", "best_effort"], default="reliable")
    add("--node-qos", choices=["auto", "reliable", "best_effort"], default="auto")
    arguments = parser.parse_args()
    scenes = [scene for scene in SCENES if re.search(arguments.scenes, str(scene))]
    if not scenes:
        parser.error(f"--scenes matches none of: {'; '.join(map(str, SCENES))}")
    if {"python", "command"} & set(arguments.only):
        arguments.peer = arguments.peer or peer_python()
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    print(f"{os.cpu_count()} cores of {model[1] if model else platform.machine()}\n")
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(arguments, Footage(arguments.footage), scenes, Path(folder))
        for part in arguments.only:
            importlib.import_module(f"timing.{part}").measure(bench)
    return bench.report()


if __name__ == "__main__":
    sys.exit(main())
