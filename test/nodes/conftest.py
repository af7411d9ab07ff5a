import functools

import pytest

from support import interfaces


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
