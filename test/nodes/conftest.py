import pytest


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
