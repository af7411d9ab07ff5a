"""Turns a torch network into the ONNX file that the CPU path runs."""

import logging
import tempfile
import warnings
from pathlib import Path
from typing import Any

import onnx
import torch

from vvad_ros.files import replacing
from vvad_ros.models.crnn_step import CrnnStep
from vvad_ros.runtime.quantise import quantise_convolutions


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
    if isinstance(network, CrnnStep):
        quantise_convolutions(model, network)
    with replacing(path) as draft:
        onnx.save(model, draft)
