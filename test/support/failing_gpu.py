"""The GPU's code on the CPU, failing as CUDA does. Run it as a script for `vvad_node` on that."""

import math

import torch

import vvad_ros.runtime.cuda.engine
import vvad_ros.runtime.device
from vvad_ros.models.checkpoint import DEFAULT_MODEL
from vvad_ros.runtime.cuda.engine import TorchRuntime

FAULT = "CUDA error: unspecified launch failure"


def cuda_error(*_):
    raise RuntimeError(f"{FAULT}\nCUDA kernel errors might be asynchronously reported")


def not_a_number(outputs):
    return outputs[0] * math.nan, *outputs[1:]


class CpuAsGpu(TorchRuntime):
    def __init__(self, graphs=False):
        super().__init__("cpu", torch.float32, graphs)
        self.device = "cuda"

    def network(self, name):
        return self.load_model(DEFAULT_MODEL).run if name == "mouth" else self.faces[name]


class FailingGpu(CpuAsGpu):
    """It has passed its self-check. After `runs` more, `fault` gets that network's outputs."""

    def __init__(self, runs, fault=cuda_error, network="mouth"):
        super().__init__()
        self.proven, self._runs, self._fail = self.load_model(DEFAULT_MODEL), runs, fault
        self.network(network).register_forward_hook(self._count)

    def _count(self, network, inputs, outputs):
        self._runs -= 1
        return outputs if self._runs >= 0 else self._fail(outputs)


def plug_in(gpu, patch):
    """Make it this machine's GPU, with `patch` as `setattr`."""
    patch(vvad_ros.runtime.device, "why_no_gpu", lambda: "")
    patch(vvad_ros.runtime.cuda.engine, "TorchRuntime", lambda *_, **__: gpu)


if __name__ == "__main__":
    from vvad_ros.nodes.vvad_node import main

    plug_in(FailingGpu(10), setattr)
    main()
