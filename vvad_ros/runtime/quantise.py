"""Eight-bit convolutions for the CRNN on the CPU: faster, and small enough to stay in its cache."""

import numpy as np
import onnx
from onnx import helper, numpy_helper

from vvad_ros.models.crnn_step import CrnnStep

# Without VNNI, x86 adds two products in 16 bits, and larger weights would saturate that sum.
_LARGEST_WEIGHT = 63


def quantise_convolutions(model: onnx.ModelProto, network: CrnnStep) -> None:
    """Rewrite a chain of convolutions, each with a ReLU whose output is below its ceiling.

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
