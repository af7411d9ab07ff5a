"""Turns a torch network into the ONNX file that the CPU path runs."""

import logging
import warnings
from pathlib import Path

import torch

from vvad_ros.files import replacing
from vvad_ros.models.face_network import FaceNetwork
from vvad_ros.models.stored import StoredNetwork


def export_onnx(network: FaceNetwork | StoredNetwork, path: Path) -> None:
    """Write `network`, with the first axis of every input left free for the batch."""
    example = network.example(batch=2)
    names = [f"input{index}" for index in range(len(example))]
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)  # it lists missing torchvision ops
    path.parent.mkdir(parents=True, exist_ok=True)
    with replacing(path) as draft, warnings.catch_warnings():
        warnings.simplefilter("ignore")
        # Only arguments that both of torch's exporters take: each release uses its sound one.
        torch.onnx.export(
            network.eval(),
            example,
            str(draft),
            input_names=names,
            dynamic_axes={name: {0: "batch"} for name in names},
            opset_version=18,
            external_data=False,
            verbose=False,
        )
