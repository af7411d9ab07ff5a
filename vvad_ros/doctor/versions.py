"""The computer, Python and the libraries. It imports none of them, since one may be broken."""

import platform
import sys
from collections.abc import Iterator
from importlib import metadata
from pathlib import Path

from packaging.requirements import Requirement

from vvad_ros.doctor.findings import FAULT, NOTE, OK, Finding

_JETSON_RELEASE = Path("/etc/nv_tegra_release")


def check() -> Iterator[Finding]:
    yield Finding(OK, f"{platform.platform()}, Python {platform.python_version()}")
    if _JETSON_RELEASE.is_file():
        yield Finding(OK, f"Jetson {_JETSON_RELEASE.read_text().splitlines()[0].strip('# ')}")
    yield Finding(OK, f"{sys.executable} runs the code in {Path(__file__).parent.parent}")
    # colcon installs a description too, which lists no libraries.
    if not (ours := next((d for d in metadata.distributions(name="vvad_ros") if d.requires), None)):
        yield Finding(NOTE, "pip did not install vvad_ros, so its libraries are not listed")
        return
    found = [f"vvad_ros {ours.version}"]
    for wanted in map(Requirement, ours.requires or ()):
        if wanted.marker:  # it belongs to an extra
            continue
        try:
            version = metadata.version(wanted.name)
        except metadata.PackageNotFoundError:
            yield Finding(NOTE, f"{wanted.name} is not installed under that name")
            continue
        found.append(f"{wanted.name} {version}")
        if not wanted.specifier.contains(version, prereleases=True):
            yield Finding(FAULT, f"{found[-1]} is not supported: run `pip install '{wanted}'`")
    yield Finding(OK, ", ".join(found))
