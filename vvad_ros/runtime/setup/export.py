"""Turns a torch network into the ONNX file that the CPU path runs."""

import logging
import tempfile
import warnings
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import torch
from onnx import helper, numpy_helper

from vvad_ros.core.files import replacing
from vvad_ros.models.crnn import LiveCrnn

# Without VNNI, x86 adds two products in 16 bits, and larger weights would saturate that sum.
_LARGEST_WEIGHT = 63


def export_onnx(network: Any, path: Path, any_size: bool = False) -> None:
    """A module with an `example`. Its batch may be any size, and with `any_size` its pictures."""
    free = {0: "batch", 1: "height", 2: "width"} if any_size else {0: "batch"}
    example = network.example(batch=2)
    names = [f"input{index}" for index in range(len(example))]
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)  # it lists missing torchvision ops
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch, warnings.catch_warnings():
        warnings.simplefilter("ignore")
        exported = str(Path(scratch, "network.onnx"))
        # Only arguments that both of torch's exporters take, back to JetPack's snapshot of 2.5.
        torch.onnx.export(
            network.eval(),
            example,
            exported,
            input_names=names,
            dynamic_axes=dict.fromkeys(names, free),
            opset_version=18,
            verbose=False,
        )
        model = onnx.load(exported)  # with the weights, which newer torch puts in a second file
    if isinstance(network, LiveCrnn):
        quantise_convolutions(model, network)
    with replacing(path) as draft:
        onnx.save(model, draft)


def quantise_convolutions(model: onnx.ModelProto, network: LiveCrnn) -> None:
    """Make the CRNN's convolutions 8-bit, which is faster and keeps them in the CPU's cache.

    The first stays as it is, since the faintest motion is in its input. The weights are taken from
    `network`, since each exporter has its own way to share equal ones and to drop zeros.
    """
    graph, nodes = model.graph, list(model.graph.node)
    stored = {tensor.name: tensor for tensor in graph.initializer}
    places = [index for index, node in enumerate(nodes) if node.op_type == "Conv"]
    readers = {node.input[0]: node for node in nodes if node.op_type == "Relu"}
    relus = [readers[nodes[place].output[0]] for place in places]
    steps = [max(ceiling, 1e-6) / 255 for ceiling in network.ceilings]

    def constant(value: np.ndarray | np.generic) -> str:
        name = f"quantised_{len(graph.initializer)}"
        graph.initializer.append(numpy_helper.from_array(np.asarray(value), name))
        return name

    zero = constant(np.uint8(0))
    scales = [(constant(np.float32(step)), zero) for step in steps]
    chain = [helper.make_node("QuantizeLinear", [relus[0].output[0], *scales[0]], ["bytes_0"])]
    for n, place in enumerate(places[1:], start=1):
        weight, bias = (values.numpy() for values in network.convolutions[n].parameters())
        unit = np.maximum(np.abs(weight).max(axis=(1, 2, 3)), 1e-6) / np.float32(_LARGEST_WEIGHT)
        whole = np.round(weight / unit[:, None, None, None]).astype(np.int8)
        shift = np.round(bias / (unit * steps[n - 1])).clip(-(2**30), 2**30).astype(np.int32)
        weights = map(constant, (whole, unit, np.zeros(len(unit), np.int8)))
        inputs = [f"bytes_{n - 1}", *scales[n - 1], *weights, *scales[n], constant(shift)]
        chain.append(helper.make_node("QLinearConv", inputs, [f"bytes_{n}"]))
        chain[-1].attribute.extend(nodes[place].attribute)
    last = [chain[-1].output[0], *scales[-1]]
    chain.append(helper.make_node("DequantizeLinear", last, relus[-1].output))

    replaced = [*(nodes[place] for place in places[1:]), *relus[1:]]
    kept = [node for node in nodes if node not in replaced]
    after = kept.index(relus[0]) + 1
    del graph.node[:]
    graph.node.extend(kept[:after] + chain + kept[after:])
    for name in stored.keys() - {name for node in graph.node for name in node.input}:
        graph.initializer.remove(stored[name])
