"""Turns a torch network into the ONNX file that the CPU path runs."""

import logging
import warnings
from pathlib import Path

import torch

from vvad_ros.files import replacing
from vvad_ros.models.crnn import StreamingCrnn
from vvad_ros.models.face_network import FaceNetwork


def export_onnx(network: FaceNetwork | StreamingCrnn, path: Path) -> None:
    """Write `network`, with the first axis of every input left free for the batch."""
    example = network.example(batch=2)
    batch = torch.export.Dim("batch", min=1, max=1024)
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)  # it lists missing torchvision ops
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        program = torch.onnx.export(
            network.eval(),
            example,
            dynamo=True,
            dynamic_shapes=[{0: batch}] * len(example),
            opset_version=18,
            verbose=False,
        )
    assert program is not None
    path.parent.mkdir(parents=True, exist_ok=True)
    with replacing(path) as draft:
        program.save(draft)
