"""scripts/install-on-robot, with this environment as the robot's system and no package index."""

import os
import shutil
import subprocess
import sys
import sysconfig

import pytest

from support.graph import Camera
from support.packages import JETPACK_TORCH, install_metadata


def install(script, *options, **environment):
    environment = {**os.environ, "ROS_DISTRO": "jazzy", **environment}
    return subprocess.run([script, *options], env=environment, capture_output=True, text=True)


def test_it_keeps_a_jetsons_torch_and_its_node_needs_no_active_venv(
    graph, root, clip, own_cache, tmp_path
):
    pytest.importorskip("pdm.backend", reason="it builds the wheel with no index: use `make test`")
    source = tmp_path / "ws/src/vvad_ros"
    shutil.copytree(root, source, symlinks=True, ignore=shutil.ignore_patterns(".*", "docs"))
    system = [install_metadata(tmp_path, "torch", JETPACK_TORCH), sysconfig.get_path("purelib")]
    python_path = os.pathsep.join(system)
    done = install(
        source / "scripts/install-on-robot",
        PYTHONPATH=python_path,
        PIP_NO_BUILD_ISOLATION="false",  # pip reads this as turning the isolation off
    )
    assert done.returncode == 0, done.stdout + done.stderr
    assert f"torch {JETPACK_TORCH}" in done.stdout.partition("\nVersions\n")[2]
    assert not list((tmp_path / "ws/.venv").glob("lib/*/site-packages/torch*"))

    node = tmp_path / "ws/install/vvad_ros/lib/vvad_ros/vvad_node"
    assert node.read_text().startswith(f"#!{tmp_path}/ws/.venv/bin/python\n")
    plain = ["env", "-u", "VIRTUAL_ENV", f"PATH={os.defpath}", f"PYTHONPATH={python_path}"]
    sourced = ["bash", "-c", 'source "$0" && exec "$@"', tmp_path / "ws/install/local_setup.bash"]
    graph.start(node, prefix=[*plain, *sourced], image_timeout=60)
    assert Camera(graph).connect().play(clip[55:85])[-1].speaking


@pytest.mark.parametrize(
    ("options", "environment", "cause"),
    [
        (["--workspace", "ws"], {"ROS_DISTRO": ""}, "no ROS 2 is sourced"),
        (["--workspace=my ws"], {}, "a path with spaces"),
        (["--workspace", "ws", "--gpu"], {}, "there is no option --gpu"),
        (["--workspace", "ws", "--torch"], {}, "--torch needs cpu, cuda or a wheel"),
        (["--workspace", "taken"], {}, "is not a venv that sees the system's packages"),
    ],
)
def test_a_wrong_start_names_its_cause_and_makes_nothing(
    root, tmp_path, monkeypatch, options, environment, cause
):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PYTHONPATH", os.pathsep.join(sys.path))
    (tmp_path / "taken/.venv").mkdir(parents=True)
    done = install(root / "scripts/install-on-robot", *options, **environment)
    assert (done.returncode, cause in done.stderr) == (1, True), done.stderr
    assert sorted(path.name for path in tmp_path.rglob("*")) == [".venv", "taken"]
