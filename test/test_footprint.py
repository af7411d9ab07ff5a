"""What the package asks of the computer that it shares."""

import subprocess
import sys

import pytest

from vvad_ros.runtime.cpu import OnnxRuntime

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


@pytest.mark.parametrize(("required", "outcome"), [("1", "1 error"), ("", "1 skipped")])
def test_without_ros_the_node_tests_fail_where_it_was_promised(root, required, outcome):
    hide = "import sys, pytest; sys.modules['vvad_ros.msg'] = None; pytest.main()"
    command = ["env", f"VVAD_REQUIRE_ROS={required}", sys.executable, "-c", hide, "-q"]
    done = subprocess.run(
        [*command, "test/nodes/test_faults.py"], cwd=root, capture_output=True, text=True
    )
    assert done.stdout.splitlines()[-1].startswith(outcome)
