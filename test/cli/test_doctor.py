import re
import subprocess
import sys

import pytest

from support.failing_gpu import FAULT, CpuAsGpu, FailingGpu, plug_in
from support.packages import JETPACK_TORCH, break_imports, install_metadata
from vvad_ros.doctor import devices, installation
from vvad_ros.faces.self_check import DemoScene
from vvad_ros.runtime import cache

SCENES = (DemoScene("YUYV", 320, 240, 1, 8), DemoScene("NV12", 400, 200, 2, 8))


@pytest.fixture(autouse=True)
def short_scenes(monkeypatch):
    monkeypatch.setattr(devices, "LONG_SCENES", SCENES)
    monkeypatch.setattr(devices, "TIMED_SCENES", SCENES[:1])


def with_gpu(gpu, monkeypatch):
    plug_in(gpu, monkeypatch.setattr)
    monkeypatch.setattr(devices, "why_no_gpu", lambda: "")
    monkeypatch.setattr(devices, "_describe_gpu", lambda: "torch on the CPU")


def faults(findings):
    return [text for level, text in findings if level == "FAULT"]


def test_a_sound_installation_with_a_sound_gpu(vvad, monkeypatch, tmp_path):
    with_gpu(CpuAsGpu(), monkeypatch)
    done = vvad("doctor")
    assert (done.status, done.err, done.out.splitlines()[-1]) == (0, "", "No fault was found.")
    assert re.search(r"numpy \d.*torch \d", done.out)
    assert str(cache.folder()) in done.out
    assert (done.out.count("agrees with the CPU"), done.out.count("ms a frame")) == (2, 2)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("runs", "options", "cause"),
    [
        (0, {"fault": lambda outputs: (outputs[0] * 0, outputs[1])}, "differed from the CPU's"),
        (10, {}, f"the GPU failed on {SCENES[1]} ({FAULT})"),
        (20, {}, FAULT),
    ],
    ids=["wrong", "fails when compared", "fails when timed"],
)
def test_a_bad_gpu_is_a_fault(vvad, monkeypatch, runs, options, cause):
    monkeypatch.delenv("AMENT_PREFIX_PATH", raising=False)
    with_gpu(FailingGpu(runs, **options), monkeypatch)
    done = vvad("doctor")
    before, _, after = done.out.partition("\nGPU\n")
    assert (done.status, "FAULT" in before, cause in after) == (1, False, True)


def test_no_gpu_is_a_fault_only_if_one_was_asked_for(vvad, monkeypatch):
    monkeypatch.delenv("AMENT_PREFIX_PATH", raising=False)
    monkeypatch.setattr(devices, "why_no_gpu", lambda: "torch cannot use this GPU")
    for options, status, level in (([], 0, "note "), (["--device", "cuda"], 1, "FAULT")):
        done = vvad("doctor", *options)
        assert (done.status, f"{level} torch cannot use this GPU" in done.out) == (status, True)


def test_a_damaged_cache_is_named(vvad, own_cache):
    (cache.folder() / cache.SILERO).write_bytes(b"damaged")
    done = vvad("doctor", "--device", "cpu")
    assert (done.status, f"sound copy of {cache.SILERO}: run `vvad setup`" in done.out) == (1, True)


def test_a_library_that_does_not_load_costs_only_the_checks_that_need_it(tmp_path, root):
    broken = break_imports(tmp_path, "cv2")
    command = ["env", f"PYTHONPATH={broken}:{root}", sys.executable, "-m", "vvad_ros.cli"]
    done = subprocess.run([*command, "doctor"], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (1, "")
    assert re.search(r"ok .*numpy \d", done.stdout)
    assert "FAULT ImportError: cv2 does not load" in done.stdout


@pytest.mark.parametrize(("version", "count"), [(JETPACK_TORCH, 0), ("2.4.0", 1)])
def test_jetpack_6s_torch_is_supported_and_an_older_is_not(tmp_path, monkeypatch, version, count):
    monkeypatch.syspath_prepend(install_metadata(tmp_path, "torch", version))
    assert (
        sum(f"torch {version} is not supported" in f for f in faults(installation.check_versions()))
        == count
    )


@pytest.mark.parametrize(("ours", "count"), [("1.26.4", 0), ("2.2.6", 1)])
def test_numpy_must_be_of_the_systems_major_version(tmp_path, monkeypatch, ours, count):
    venv = install_metadata(tmp_path / "venv", "numpy", ours)
    system = install_metadata(tmp_path / "system", "numpy", "1.21.5")
    monkeypatch.setattr(sys, "path", [venv, *sys.path, system])
    monkeypatch.setenv("AMENT_PREFIX_PATH", str(tmp_path), prepend=":")
    assert (
        sum("pip install 'numpy==1.*'" in fault for fault in faults(installation.check_ros()))
        == count
    )


def test_a_ros_that_this_python_cannot_load_is_a_fault(tmp_path, monkeypatch):
    monkeypatch.setenv("AMENT_PREFIX_PATH", str(tmp_path))
    monkeypatch.setenv("RMW_IMPLEMENTATION", "rmw_that_is_not_installed")
    (fault,) = faults(installation.check_ros())
    assert fault.startswith(f"ROS does not work in {sys.executable}")
