"""What the package asks of the computer that it shares."""

import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from importlib import metadata

import pytest

from vvad_ros.runtime.onnx_runtime import OnnxRuntime

COUNT_THREADS = """
import os, cv2, onnxruntime
from vvad_ros.detector import SpeakingDetector, Settings
cv2.setNumThreads(0)
image, before = cv2.VideoCapture(%r).read()[1], len(os.listdir("/proc/self/task"))
detector = SpeakingDetector(Settings(device="cpu"))
assert all(detector.update(image, n / 30).faces for n in range(30))
print(len(os.listdir("/proc/self/task")) - before)
"""


def test_a_detector_adds_one_thread_and_none_that_spins(clip_path):
    code = COUNT_THREADS % str(clip_path)
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "1"
    options = OnnxRuntime(threads=4)._options
    assert options.get_session_config_entry("session.intra_op.allow_spinning") == "0"


def test_every_dependency_has_an_aarch64_wheel():
    def published(name):
        platforms = [f"--platform=manylinux{tag}_aarch64" for tag in ("2014", "_2_27", "_2_28")]
        command = [sys.executable, "-m", "pip", "index", "versions", name, "--only-binary=:all:"]
        options = [*platforms, "--python-version=3.11", "--retries=0", "--timeout=10"]
        return not subprocess.run([*command, *options], capture_output=True).returncode

    if not published("pip"):
        pytest.skip("no package index can be reached")
    names = [re.match(r"[\w-]+", line)[0] for line in metadata.requires("vvad_ros")]
    with ThreadPoolExecutor(4) as pool:
        assert dict(zip(names, pool.map(published, names), strict=True)) == dict.fromkeys(
            names, True
        )
