import subprocess
import sys

import pytest

from vvad_ros import api


def test_every_name_is_there_and_is_in_the_manual(root):
    manual = (root / "docs/python.md").read_text()
    for name in api.__all__:
        assert getattr(api, name).__name__ == name
        assert f"`{name}" in manual or f"api.{name}" in manual, name
    with pytest.raises(AttributeError, match="no attribute 'nothing'"):
        _ = api.nothing


def test_it_loads_torch_only_for_training():
    code = "import sys; from vvad_ros.api import *; print('torch' in sys.modules)"
    lean = code.replace("*", "SpeakingDetector, run, check, label, evaluate")
    outputs = [subprocess.check_output([sys.executable, "-c", c], text=True) for c in (lean, code)]
    assert outputs == ["False\n", "True\n"]


def test_at_most_six_modules_lie_loose(root):
    assert len(list((root / "vvad_ros").glob("[!_]*.py"))) <= 6
