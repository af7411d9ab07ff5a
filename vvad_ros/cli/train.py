"""`vvad train`."""

import argparse
import dataclasses
from pathlib import Path

import cv2
import numpy as np

from vvad_ros.cli.arguments import settings_from
from vvad_ros.cli.destinations import check_destinations, check_suffix
from vvad_ros.errors import VvadError
from vvad_ros.runtime.networks import open_runtime, resolve_device
from vvad_ros.settings import TrainingSettings
from vvad_ros.training.corpus import Clip, read_corpus
from vvad_ros.training.crops import CropSet
from vvad_ros.training.cutting import CropCutter


def main(arguments: argparse.Namespace) -> int:
    settings = settings_from(arguments, TrainingSettings)
    settings = dataclasses.replace(settings, device=resolve_device(settings.device))
    if not (arguments.output or arguments.save_crops):
        raise VvadError("nothing to write: give --output MODEL.safetensors, or --save-crops FILE")
    check_suffix("--output", arguments.output, [".safetensors"])
    clips = read_corpus(arguments.data) if arguments.data.is_dir() else []
    inputs = [*arguments.data.glob("*.csv"), *(c.path for c in clips)] or [arguments.data]
    check_destinations([arguments.output, arguments.save_crops], inputs)

    data = _crops(arguments.data, clips)
    facts = {"frames": len(data.time), "people": len(np.unique(data.person))}
    print(
        f"{facts['frames']} frames of {facts['people']} people, {data.speaking.mean():.0%} speech"
    )
    if arguments.save_crops:
        data.save(arguments.save_crops)
        print(f"Wrote {arguments.save_crops}")
    if arguments.output:
        from vvad_ros.training.trainer import train

        train(data, settings).save(arguments.output, {**dataclasses.asdict(settings), **facts})
        print(f"Wrote {arguments.output}")
    return 0


def _crops(data: Path, clips: list[Clip]) -> CropSet:
    if not data.exists():
        raise VvadError(f"{data} does not exist: give a folder with clips.csv and speech.csv")
    if not clips:
        return CropSet.load(data)
    cv2.setNumThreads(0)
    return CropCutter(open_runtime("cpu")).cut(clips)
