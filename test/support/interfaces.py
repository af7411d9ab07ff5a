"""The interface packages in test/interfaces, built with rosidl or read by rosbags."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

from rosbags.typesys import Stores, get_types_from_msg, get_typestore

FOLDER = Path(__file__).parent.parent / "interfaces"
PACKAGES = {"ros_drivers": "audio_common_msgs", "mgonzs13": "audio_common_msgs", "hri": "hri_msgs"}
PACKAGES |= {"foxglove": "foxglove_msgs", "ffmpeg": "ffmpeg_image_transport_msgs"}


def typestore(*names):
    store = get_typestore(Stores.ROS2_JAZZY)
    for path in (path for name in names for path in (FOLDER / name / "msg").glob("*.msg")):
        kind = f"{PACKAGES[path.parts[-3]]}/msg/{path.stem}"
        store.register(get_types_from_msg(path.read_text(), kind))
    return store


def build(name, workspace):
    """Returns a prefix for commands that runs them with the package sourced."""
    source = shutil.copytree(FOLDER / name, workspace / "source")
    shutil.copy(FOLDER / "CMakeLists.txt", source)
    manifest = (FOLDER / "package.xml.in").read_text().replace("PACKAGE", PACKAGES[name])
    (source / "package.xml").write_text(manifest)
    options = [f"-DPACKAGE={PACKAGES[name]}", f"-DPython3_EXECUTABLE={sys.executable}"]
    command = [sys.executable, "-m", "colcon", "build", "--cmake-args", *options]
    environment = {**os.environ, "MAKEFLAGS": f"-j{os.cpu_count()}"}
    done = subprocess.run(command, cwd=workspace, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return ["bash", "-c", 'source "$0" && exec "$@"', workspace / "install/local_setup.bash"]
