import os
import shutil
from pathlib import Path

import pytest
from hypothesis import settings

from vvad_ros.detector import SpeakingDetector
from vvad_ros.faces.self_check import read_demo_clip
from vvad_ros.runtime import cache
from vvad_ros.runtime.device import open_runtime
from vvad_ros.runtime.setup.provision import ASSETS, conversions
from vvad_ros.settings import Settings

pytest_plugins = ["support.footage"]

ROOT = Path(__file__).parent.parent

settings.register_profile("quick", derandomize=True, max_examples=60, deadline=None, database=None)
settings.load_profile("quick")

# However pytest was started, DDS stays on this machine, and away from a robot's own domain.
for name in ("ROS_LOCALHOST_ONLY", "ROS_DISCOVERY_SERVER", "ROS_STATIC_PEERS"):
    os.environ.pop(name, None)
os.environ.update(
    RMW_IMPLEMENTATION="rmw_fastrtps_cpp",
    ROS_AUTOMATIC_DISCOVERY_RANGE="SYSTEM_DEFAULT",
    FASTRTPS_DEFAULT_PROFILES_FILE=str(ROOT / "config/local_dds.xml"),
    FASTDDS_DEFAULT_PROFILES_FILE=str(ROOT / "config/local_dds.xml"),
    ROS_DOMAIN_ID=str(50 + os.getpid() % 50),
    OMP_NUM_THREADS="1",  # tests run side by side
    PIP_NO_INDEX="1",
)


def pytest_configure(config):
    if not all(asset.is_cached() for asset in ASSETS) or not all(map(Path.is_file, conversions())):
        raise pytest.UsageError("the tests download nothing: run `vvad setup` first")


@pytest.fixture(scope="session")
def root():
    return ROOT


@pytest.fixture(scope="session")
def clip_path():
    return cache.require(cache.DEMO_CLIP)


@pytest.fixture(scope="session")
def clip():
    """The demo clip's 120 frames. The man listens for the first 50, and talks from the 62nd."""
    frames = read_demo_clip()
    for image in frames:
        image.flags.writeable = False
    assert len(frames) == 120
    return frames


@pytest.fixture(scope="session")
def runtime(clip_path):
    return open_runtime("cpu")


@pytest.fixture
def own_cache(clip_path, tmp_path, monkeypatch):
    """A copy of the model cache, so that the user's gains nothing."""
    shutil.copytree(clip_path.parent, tmp_path / "cache" / clip_path.parent.name)
    monkeypatch.setenv("VVAD_CACHE", str(tmp_path / "cache"))


@pytest.fixture
def detector(runtime):
    return SpeakingDetector(Settings(), runtime)


@pytest.fixture
def shared():
    """The reference inputs, which are not ours to ship."""
    folder = ROOT.parent / "shared"
    if not folder.is_dir():
        pytest.skip("the reference inputs are not beside this checkout")
    return folder
