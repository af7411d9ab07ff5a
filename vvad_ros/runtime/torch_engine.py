"""The GPU's engine: an image goes up once, and all that reads it runs on the device."""

import contextlib
from collections.abc import Hashable, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from vvad_ros.faces.geometry import Pose
from vvad_ros.faces.patch import PATCH_SIZE
from vvad_ros.faces.sampling import Size
from vvad_ros.faces.step import Orders, step
from vvad_ros.pictures import Picture
from vvad_ros.runtime.engine import MESH, SLOTS, Engine, Job, Reader
from vvad_ros.runtime.graphs import Eager, Function, Graph, Pending
from vvad_ros.runtime.torch_flow import LucasKanade
from vvad_ros.runtime.torch_sampling import Pyramid

_LUMA = (0.114, 0.587, 0.299)  # of blue, green and red
_SINGLE = {"c": np.complex64, "f": np.float32, "i": np.int64}


class TorchEngine(Engine):
    """Batches are padded to a power of two, which bounds the number of graphs and their memory."""

    arrays: Any = torch

    def __init__(self, networks: Mapping[str, nn.Module], device: str, graphs: bool) -> None:
        self._networks, self._device, self._graphs = networks, device, graphs
        self._stream = torch.cuda.Stream() if device == "cuda" else None
        self._programs: dict[Hashable, Eager | Graph] = {}
        self._waiting: Picture | None = None
        self.reader: Any = None
        with self._on_stream():
            self.flow: Any = LucasKanade().to(device)
            self.patches = torch.zeros(SLOTS, *PATCH_SIZE[::-1], device=device)
            self.crops = torch.zeros(SLOTS, 0, 0, device=device)
            self.states = torch.zeros(SLOTS, 0, device=device)
            self._luma = torch.tensor(_LUMA, device=device)
        self._image = self._staging = torch.zeros(0)

    def use(self, reader: Reader) -> None:
        self._drop_programs()
        with self._on_stream():
            self.reader = reader
            self.states = torch.zeros(SLOTS, reader.state_size, device=self._device)
            if tuple(self.crops.shape)[:0:-1] != reader.crop.size:
                self.crops = torch.zeros(SLOTS, *reader.crop.size[::-1], device=self._device)

    def show(self, picture: Picture | None) -> None:
        self._waiting = picture  # most images of an empty room are never read

    def scan(self, network: str, places: Sequence[Pose], size: Size, beside: bool) -> Job:
        function = partial(self._scan, network, size)
        pending = self._start((network, size), function, [np.array(places, complex)])
        return lambda: list(zip(*pending(), strict=True))[: len(places)]

    def step(self, orders: Orders, follow: bool) -> np.ndarray:
        (report,) = self._start(follow, partial(self._step, follow), orders)()
        return report[: len(orders.slots)]

    def forget(self, slot: int) -> None:
        with self._on_stream():
            self.states[slot].zero_()

    def cut(self, places: Pose, size: Size) -> Tensor:
        return self._grey.cut(places, size)[0].round()

    def _step(self, follow: bool, *orders: Tensor) -> list[Tensor]:
        image = self._image
        self._grey = Pyramid(((image * self._luma).sum(2) if image.ndim == 3 else image)[None])
        try:
            return [step(self, Orders(*orders), follow)]
        finally:
            del self._grey

    def _scan(self, network: str, size: Size, places: Tensor) -> Sequence[Tensor]:
        planes = self._image.permute(2, 0, 1) if self._image.ndim == 3 else self._image[None]
        cuts = Pyramid(planes).cut(places.unbind(1), size, black_outside=True)
        if network == MESH:
            cuts = cuts - cuts.amin((0, 2, 3), keepdim=True)
            cuts = cuts * (255 / cuts.amax((0, 2, 3), keepdim=True).clamp(min=1))
        return self._networks[network](cuts.permute(1, 2, 3, 0).expand(-1, -1, -1, 3))

    def _start(self, name: Hashable, function: Function, arrays: Sequence[np.ndarray]) -> Pending:
        """The last row pads the batch, so whatever it writes is written twice and no more."""
        count = len(arrays[0])
        rows = np.minimum(np.arange(1 << (count - 1).bit_length()), count - 1)
        with self._on_stream(), torch.no_grad():
            self._upload()
            if (key := (name, len(rows))) not in self._programs:
                self._programs[key] = (
                    Graph(function, self._pool) if self._graphs else Eager(function, self._device)
                )
            return self._programs[key].start(
                [a[rows].astype(_SINGLE[a.dtype.kind]) for a in arrays]
            )

    def _upload(self) -> None:
        if not self._waiting:
            return
        pixels, self._waiting = self._waiting.colour(), None
        if pixels.shape != self._image.shape:
            self._drop_programs()
            pinned = self._device == "cuda"
            self._staging = torch.empty(pixels.shape, dtype=torch.uint8, pin_memory=pinned)
            self._image = torch.empty_like(self._staging, device=self._device, pin_memory=False)
        self._staging.numpy()[:] = pixels
        self._image.copy_(self._staging, non_blocking=True)

    def _drop_programs(self) -> None:
        """A graph holds the addresses of the image, the weights and the states."""
        if self._stream:
            torch.cuda.synchronize()  # which also waits for new weights to arrive
            self._pool = torch.cuda.graph_pool_handle()
        self._programs = {}

    def _on_stream(self) -> contextlib.AbstractContextManager[None]:
        return torch.cuda.stream(self._stream) if self._stream else contextlib.nullcontext()
