"""`vvad setup`."""

import argparse

from vvad_ros.runtime import cache
from vvad_ros.runtime.provision import provision


def main(arguments: argparse.Namespace) -> int:
    provision(arguments.offline)
    print(f"The models are ready in {cache.folder()}")
    if (clip := cache.folder() / cache.DEMO_CLIP).is_file():
        print(f"Try: vvad run {clip}")
    return 0
