"""Reads a TensorFlow Lite file into the steps and weights of a `FaceNetwork`."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import tflite

from vvad_ros.models.face_network import FaceNetwork, Layer

_DTYPES = {
    tflite.TensorType.FLOAT32: np.float32,
    tflite.TensorType.FLOAT16: np.float16,
    tflite.TensorType.INT32: np.int32,
}
_INDEX_VECTORS = {
    tflite.SparseIndexVector.Int32Vector: tflite.Int32Vector,
    tflite.SparseIndexVector.Uint16Vector: tflite.Uint16Vector,
    tflite.SparseIndexVector.Uint8Vector: tflite.Uint8Vector,
}
_OPTIONS = {
    "CONV_2D": tflite.Conv2DOptions,
    "DEPTHWISE_CONV_2D": tflite.DepthwiseConv2DOptions,
    "ADD": tflite.AddOptions,
}
_BLOCK = 16  # ONNX Runtime is fastest on multiples of this many channels, so zeros fill them out


def import_tflite(data: bytes, darkest: float, wanted: Sequence[int] = ()) -> FaceNetwork:
    """Convert one of MediaPipe's face models, whose input runs from `darkest` for black to 1.

    `wanted` picks numbers from its first output, which a convolution must give. The rest are not
    computed.
    """
    model = tflite.Model.GetRootAs(data)
    graph = model.Subgraphs(0)
    steps: list[Layer] = []
    weights: dict[str, np.ndarray] = {}
    constants: dict[int, np.ndarray] = {}

    def constant(index: int) -> np.ndarray:
        return constants[index] if index in constants else _read(model, graph.Tensors(index))

    operators = [graph.Operators(index) for index in range(graph.OperatorsLength())]
    names = [
        tflite.opcode2name(model.OperatorCodes(o.OpcodeIndex()).BuiltinCode()) for o in operators
    ]
    unfilled = {graph.Inputs(0), *graph.OutputsAsNumpy().tolist()}
    for operator, name in zip(operators[::-1], names[::-1], strict=True):
        if name != "CONV_2D" and operator.Outputs(0) in unfilled:  # only it can change the count
            unfilled.update(operator.InputsAsNumpy().tolist())

    def channels(index: int) -> int:
        count = int(graph.Tensors(index).ShapeAsNumpy()[-1])
        return count if index in unfilled else -(-count // _BLOCK) * _BLOCK

    for operator, name in zip(operators, names, strict=True):
        inputs, output = operator.InputsAsNumpy().tolist(), operator.Outputs(0)
        if name in ("DEQUANTIZE", "DENSIFY"):
            constants[output] = constant(inputs[0]).astype(np.float32)
            continue
        before = graph.Tensors(inputs[0]).ShapeAsNumpy().tolist()
        after = graph.Tensors(output).ShapeAsNumpy().tolist()
        layer: Layer = {"op": name, "inputs": inputs[:1], "output": output}
        options = _cast(operator.BuiltinOptions(), _OPTIONS[name]) if name in _OPTIONS else None
        layer["relu"] = bool(options and options.FusedActivationFunction())
        if options and name != "ADD":
            kernel = constant(inputs[1])
            stride, size = options.StrideW(), kernel.shape[1]
            if before[-1] == 3:  # the picture itself, which it was trained to take as RGB
                kernel = kernel[..., ::-1]
            order = (0, 3, 1, 2) if name == "CONV_2D" else (3, 0, 1, 2)
            depth = channels(inputs[0]) if name == "CONV_2D" else 1
            kept = list(wanted) if wanted and output == graph.Outputs(0) else slice(None)
            kernel = _filled(kernel.transpose(order), channels(output), depth)
            weights[f"weight{output}"] = kernel[kept]
            weights[f"bias{output}"] = _filled(constant(inputs[2]), channels(output))[kept]
            margin = max(0, (after[1] - 1) * stride + size - before[1])
            layer.update(op="CONV_2D", stride=stride, pad=[margin // 2, margin - margin // 2] * 2)
        elif name in ("ADD", "CONCATENATION"):
            layer["inputs"] = inputs
        elif name == "PRELU":
            slope = _filled(constant(inputs[1]).reshape(-1, 1, 1, 1), channels(output))
            weights[f"minus{output}"], weights[f"rest{output}"] = -np.ones_like(slope), 1 - slope
        elif name == "PAD":
            _, rows, columns, _ = constant(inputs[1]).tolist()
            layer["pad"] = columns + rows
            if inputs[0] in unfilled:
                unfilled.add(output)
            # More channels come from a convolution, which keeps ONNX Runtime in its blocked layout.
            if channels(output) > channels(inputs[0]):
                widen = np.eye(channels(output), channels(inputs[0]), dtype=np.float32)
                weights[f"weight{output}"] = widen[..., None, None]
                weights[f"bias{output}"] = np.zeros(len(widen), np.float32)
                layer.update(op="CONV_2D", stride=1)
        steps.append(layer)
    layout = {
        "steps": steps,
        "input": graph.Inputs(0),
        "side": int(graph.Tensors(graph.Inputs(0)).Shape(1)),
        "outputs": graph.OutputsAsNumpy().tolist(),
        "darkest": darkest,
    }
    return FaceNetwork(layout, weights)


def _filled(weight: np.ndarray, *lengths: int) -> np.ndarray:
    """With zeros added, to give its first axes these lengths."""
    shape = (*lengths, *weight.shape[len(lengths) :])
    return np.pad(weight, [(0, new - old) for new, old in zip(shape, weight.shape, strict=True)])


def _cast(table: Any, kind: type) -> Any:
    value = kind()
    value.Init(table.Bytes, table.Pos)
    return value


def _read(model: Any, tensor: Any) -> np.ndarray:
    values = model.Buffers(tensor.Buffer()).DataAsNumpy().view(_DTYPES[tensor.Type()])
    shape = tensor.ShapeAsNumpy()
    if tensor.Sparsity() is None:
        return values.reshape(shape)
    last = tensor.Sparsity().DimMetadata(len(shape) - 1)  # compressed rows, in the last axis only
    starts = _cast(last.ArraySegments(), _INDEX_VECTORS[last.ArraySegmentsType()]).ValuesAsNumpy()
    columns = _cast(last.ArrayIndices(), _INDEX_VECTORS[last.ArrayIndicesType()]).ValuesAsNumpy()
    dense = np.zeros((len(starts) - 1, shape[-1]), values.dtype)
    dense[np.repeat(np.arange(len(dense)), np.diff(starts)), columns] = values
    return dense.reshape(shape)
