"""The model cache."""

import os
from collections.abc import Iterator

from vvad_ros.doctor.findings import FAULT, NOTE, OK, Finding
from vvad_ros.runtime import cache
from vvad_ros.runtime.setup.provision import ASSETS, conversions


def check() -> Iterator[Finding]:
    folder = cache.folder()
    bad = [asset.name for asset in ASSETS if not asset.is_cached()]
    bad += [path.name for path in conversions() if not path.is_file()]
    if bad:
        yield Finding(FAULT, f"{folder} lacks a sound copy of {', '.join(bad)}: run `vvad setup`")
        return
    yield Finding(OK, f"{folder} holds every model, and each download has its SHA-256")
    if not os.access(folder, os.W_OK):
        yield Finding(NOTE, "it is read-only, so no checkpoint of your own can be converted")
