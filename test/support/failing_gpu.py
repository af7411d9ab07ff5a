"""The GPU's code on the CPU, failing as CUDA does. Run it as a script for `vvad_node` on that."""

import torch

import vvad_ros.detector
from vvad_ros.runtime.torch_engine import TorchEngine
from vvad_ros.runtime.torch_runtime import TorchRuntime

FAULT = "CUDA error: unspecified launch failure"


class FailingGpu(TorchRuntime):
    """Its networks work `runs` times."""

    def __init__(self, runs):
        super().__init__("cpu", torch.float32)
        self._runs, self._faces = runs, self.faces
        self._real, self.device = TorchRuntime("cpu", torch.float32), "cuda"

    def engine(self):
        self._count()
        return TorchEngine(self._faces, "cpu", graphs=False)

    def _load(self, checkpoint, architecture):
        network = self._real.reader(checkpoint).step
        network.register_forward_pre_hook(self._count)
        return network

    def _count(self, *_):
        self._runs -= 1
        if self._runs < 0:
            raise RuntimeError(f"{FAULT}\nCUDA kernel errors might be asynchronously reported")


if __name__ == "__main__":
    from vvad_ros.nodes.vvad_node import main

    vvad_ros.detector.runtime_for = lambda settings: FailingGpu(10)
    main()
