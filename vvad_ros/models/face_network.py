"""MediaPipe's face detectors and mesh as torch modules, which run on CUDA and export to ONNX."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import torch
from safetensors import safe_open
from safetensors.torch import save
from torch import Tensor, nn
from torch.nn import functional as F

Layer = dict[str, Any]


class FaceNetwork(nn.Module):
    """A list of layers applied to a batch of BGR pictures from 0 to 255, channels last.

    The detectors take any size whose sides are multiples of their coarsest stride.
    """

    def __init__(self, layout: dict[str, Any], weights: Mapping[str, np.ndarray]) -> None:
        super().__init__()
        self.layout = layout
        for name, weight in weights.items():
            self.register_buffer(name, torch.from_numpy(weight.copy()))

    @classmethod
    def load(cls, path: Path) -> "FaceNetwork":
        with safe_open(path, "np") as file:
            weights = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
            return cls(json.loads(file.metadata()["layout"]), weights)

    def save(self, path: Path) -> None:
        path.write_bytes(save(self.state_dict(), {"layout": json.dumps(self.layout)}))

    def example(self, batch: int) -> tuple[Tensor, ...]:
        side = self.layout["side"]
        return (torch.zeros(batch, side, side, 3, dtype=torch.uint8),)

    def forward(self, pictures: Tensor, used: Tensor | None = None) -> tuple[Tensor, ...]:
        """`used` is a mask of a rectangle in the top left corner. Within it, the answers are those
        that the rectangle would get alone, so one size of picture can stand for any smaller one."""
        darkest, precision = self.layout["darkest"], next(self.buffers()).dtype
        planes = pictures.permute(0, 3, 1, 2).to(precision)
        values = {self.layout["input"]: planes * ((1 - darkest) / 255) + darkest}
        for layer in self.layout["steps"]:
            inputs = [values[index] for index in layer["inputs"]]
            if used is None:
                result = self._apply_layer(layer, inputs)
            else:
                result = self._apply_within(used, layer, inputs)
            values[layer["output"]] = F.relu(result) if layer["relu"] else result
        return tuple(values[index].flatten(1).float() for index in self.layout["outputs"])

    def _apply_within(self, used: Tensor, layer: Layer, inputs: list[Tensor]) -> Tensor:
        """Layers that read past a picture's edge must find there what they would have padded."""
        resizes = layer["op"] == "RESIZE_BILINEAR"
        if not (resizes or any(layer.get("pad", ())[:4])):
            return self._apply_layer(layer, inputs)
        stride = len(used) // inputs[0].shape[2]
        inside = used[::stride, ::stride]
        result = self._apply_layer(layer, [inputs[0] * inside])
        if resizes:  # it repeats the edge, where a convolution pads with zeros
            weights = self._apply_layer(layer, [inside[None, None].to(result.dtype)])
            result = result / weights.clamp(min=0.5)
        return result

    def _apply_layer(self, layer: Layer, inputs: list[Tensor]) -> Tensor:
        x = inputs[0]
        match layer["op"]:
            case "CONV_2D":
                weight = self.get_buffer(f"weight{layer['output']}")
                bias = self.get_buffer(f"bias{layer['output']}")
                before, after = layer["pad"][:2]
                if before != after:
                    x, before = F.pad(x, layer["pad"]), 0
                groups = x.shape[1] // weight.shape[1]
                return F.conv2d(x, weight, bias, layer["stride"], before, groups=groups)
            case "ADD":
                return x + inputs[1]
            case "RELU":
                return F.relu(x)
            case "PRELU":  # as convolutions: ONNX Runtime's own PRelu triples the mesh's cost
                minus = self.get_buffer(f"minus{layer['output']}")
                rest = self.get_buffer(f"rest{layer['output']}")
                groups = x.shape[1]
                return F.conv2d(F.relu(F.conv2d(x, minus, groups=groups)), rest, groups=groups) + x
            case "PAD":
                return F.pad(x, layer["pad"]) if any(layer["pad"]) else x
            case "MAX_POOL_2D":
                return F.max_pool2d(x, 2)
            case "RESIZE_BILINEAR":
                return F.interpolate(x, scale_factor=2.0, mode="bilinear")
            case "DEPTH_TO_SPACE":  # it only reorders the answers, so the anchors are reordered
                return x
            case "RESHAPE":
                return x.permute(0, 2, 3, 1).flatten(1)
            case "CONCATENATION":
                return torch.cat(inputs, dim=1)
        raise NotImplementedError(layer["op"])
