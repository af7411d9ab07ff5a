"""Reads a TensorFlow Lite file into the steps and weights of a `FaceNetwork`."""

from typing import Any

import numpy as np
import tflite

from vvad_ros.models.face_network import FaceNetwork, Step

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


def import_tflite(data: bytes, darkest: float) -> FaceNetwork:
    """Convert one of MediaPipe's face models, whose input runs from `darkest` for black to 1."""
    model = tflite.Model.GetRootAs(data)
    graph = model.Subgraphs(0)
    steps: list[Step] = []
    weights: dict[str, np.ndarray] = {}
    constants: dict[int, np.ndarray] = {}

    def constant(index: int) -> np.ndarray:
        return constants[index] if index in constants else _read(model, graph.Tensors(index))

    for operator in map(graph.Operators, range(graph.OperatorsLength())):
        name = tflite.opcode2name(model.OperatorCodes(operator.OpcodeIndex()).BuiltinCode())
        inputs, output = operator.InputsAsNumpy().tolist(), operator.Outputs(0)
        if name in ("DEQUANTIZE", "DENSIFY"):
            constants[output] = constant(inputs[0]).astype(np.float32)
            continue
        before = graph.Tensors(inputs[0]).ShapeAsNumpy().tolist()
        after = graph.Tensors(output).ShapeAsNumpy().tolist()
        step: Step = {"op": name, "inputs": inputs[:1], "output": output}
        options = _cast(operator.BuiltinOptions(), _OPTIONS[name]) if name in _OPTIONS else None
        step["relu"] = bool(options and options.FusedActivationFunction())
        if options and name != "ADD":
            kernel = constant(inputs[1])
            stride, size = options.StrideW(), kernel.shape[1]
            order = (0, 3, 1, 2) if name == "CONV_2D" else (3, 0, 1, 2)
            weights[f"weight{output}"] = kernel.transpose(order)
            weights[f"bias{output}"] = constant(inputs[2])
            margin = max(0, (after[1] - 1) * stride + size - before[1])
            step.update(op="CONV_2D", stride=stride, pad=[margin // 2, margin - margin // 2] * 2)
        elif name in ("ADD", "CONCATENATION"):
            step["inputs"] = inputs
        elif name == "PRELU":
            slope = constant(inputs[1]).reshape(-1, 1, 1, 1)
            weights[f"slope{output}"], weights[f"rest{output}"] = slope, 1 - slope
        elif name == "PAD":
            _, rows, columns, channels = constant(inputs[1]).tolist()
            step["pad"] = columns + rows
            if any(channels):  # as a convolution, which keeps ONNX Runtime in its blocked layout
                widen = np.eye(after[-1], before[-1], dtype=np.float32)
                weights[f"weight{output}"] = widen[..., None, None]
                weights[f"bias{output}"] = np.zeros(after[-1], np.float32)
                step.update(op="CONV_2D", stride=1)
        elif name == "RESHAPE":
            step["width"] = after[-1]
        steps.append(step)
    layout = {
        "steps": steps,
        "input": graph.Inputs(0),
        "side": int(graph.Tensors(graph.Inputs(0)).Shape(1)),
        "outputs": graph.OutputsAsNumpy().tolist(),
        "darkest": darkest,
    }
    return FaceNetwork(layout, weights)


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
