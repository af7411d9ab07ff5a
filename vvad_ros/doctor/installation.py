"""The computer, the libraries and ROS. It imports none of them, since one may be broken."""

import os
import platform
import subprocess
import sys
from collections.abc import Iterator
from importlib import metadata, util
from pathlib import Path

from packaging.requirements import Requirement

from vvad_ros.doctor.findings import FAULT, NOTE, OK, Finding

_JETSON_RELEASE = Path("/etc/nv_tegra_release")

# A fixed-size array is where ROS's compiled code handles NumPy's own structures.
_ROUND_TRIP = """
from rclpy.serialization import deserialize_message, serialize_message
from sensor_msgs.msg import CameraInfo
sent = CameraInfo(k=[float(n) for n in range(9)])
received = deserialize_message(serialize_message(sent), CameraInfo)
assert list(received.k) == list(sent.k), "an array came back changed"
"""
_LOAD_NODE = "import vvad_ros.nodes.vvad_node"


def check_versions() -> Iterator[Finding]:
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


def check_ros() -> Iterator[Finding]:
    prefixes = [Path(p) for p in os.environ.get("AMENT_PREFIX_PATH", "").split(os.pathsep) if p]
    if not prefixes:
        yield Finding(NOTE, "no ROS 2 is sourced; only the nodes need one")
        return
    distro = os.environ.get("ROS_DISTRO", "")
    yield _numpy_pairing()
    if cause := _why_it_fails(_ROUND_TRIP):
        cure = "install vvad_ros in a venv of the system's Python, with scripts/install-on-robot"
        yield Finding(FAULT, f"ROS does not work in {sys.executable} ({cause}): {cure}")
        return
    yield Finding(OK, f"rclpy of {distro or 'an unnamed distro'} passes NumPy arrays intact")
    if not util.find_spec("vvad_ros.msg"):
        yield Finding(NOTE, "the nodes' messages are missing: build and source the workspace")
    elif cause := _why_it_fails(_LOAD_NODE):
        yield Finding(FAULT, f"vvad_node does not load ({cause}): build the workspace again")
    else:
        yield Finding(OK, "vvad_node and its messages load")
    if distro == "humble" and not any(
        (p / "share/rosbag2_storage_mcap").is_dir() for p in prefixes
    ):
        cure = "run `sudo apt install ros-humble-rosbag2-storage-mcap`"
        yield Finding(NOTE, f"`ros2 bag play` cannot read the MCAP bags that we write: {cure}")


def _numpy_pairing() -> Finding:
    """The first NumPy on the path is the one in use, and the last is the system's own."""
    versions = [numpy.version for numpy in metadata.distributions(name="numpy")]
    ours, system = versions[0], versions[-1]
    if ours == system:
        return Finding(OK, f"NumPy {ours} is the only one in sight")
    major = system.partition(".")[0]
    if ours.partition(".")[0] == major:
        return Finding(OK, f"NumPy {ours} suits a ROS that was built for the system's {system}")
    return Finding(
        FAULT,
        f"NumPy {ours} hides the system's {system}, which ROS was built for: "
        f"run `pip install 'numpy=={major}.*'`",
    )


def _why_it_fails(code: str) -> str:
    """In another process, since a mismatch of compiled code can crash one."""
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=False)
    if not done.returncode:
        return ""
    errors = [line for line in done.stderr.splitlines() if "Error" in line]
    return errors[-1].strip() if errors else f"Python ended with status {done.returncode}"
