import functools
import os

import pytest

from support import interfaces


class NeedsRos(pytest.Module):
    def collect(self):
        pytest.importorskip("vvad_ros.msg", reason="needs ROS and its workspace: use `make test`")
        return super().collect()


def pytest_pycollect_makemodule(module_path, parent):
    """Where ROS was promised, as by scripts/ros-env, its absence is an error and no skip."""
    if not os.environ.get("VVAD_REQUIRE_ROS"):
        return NeedsRos.from_parent(parent, path=module_path)


@pytest.fixture(scope="session")
def ros(clip_path):
    import rclpy

    rclpy.init()
    yield
    rclpy.try_shutdown()


@pytest.fixture
def graph(ros, tmp_path):
    from support.graph import Graph

    graph = Graph(tmp_path)
    yield graph
    graph.close()


@pytest.fixture(scope="session")
def sourced(tmp_path_factory):
    """Builds a package of test/interfaces at most once, and gives the prefix that sources it."""
    return functools.cache(lambda name: interfaces.build(name, tmp_path_factory.mktemp(name)))
