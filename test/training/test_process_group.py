import os
import socket
import subprocess
import sys

import pytest
import torch

from vvad_ros.errors import VvadError
from vvad_ros.training.loop import join_group


def refuse():
    raise VvadError("no")


def member(rank, port):
    place = {"MASTER_ADDR": "127.0.0.1", "MASTER_PORT": str(port), "GLOO_SOCKET_IFNAME": "lo"}
    os.environ.update(place, RANK=str(rank), LOCAL_RANK=str(rank), WORLD_SIZE="2")
    with join_group("cpu") as group:
        pattern = torch.arange(24.0).view(2, 3, 2, 2)
        tensors = [torch.tensor(4.0 * rank), (pattern * rank).to(memory_format=torch.channels_last)]
        group.average(tensors)
        assert tensors[0] == 2
        assert tensors[1].equal(pattern / 2)
        assert group.from_first(lambda: rank) == 0
        with pytest.raises(VvadError):
            group.from_first(refuse)


def test_two_processes_agree_on_means_results_and_faults():
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    program = f"import runpy, sys; runpy.run_path({__file__!r})['member'](int(sys.argv[1]), {port})"
    members = [subprocess.Popen([sys.executable, "-c", program, rank]) for rank in "01"]
    try:
        assert [process.wait(100) for process in members] == [0, 0]
    finally:
        for process in members:
            process.kill()
