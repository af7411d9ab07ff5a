"""`vvad train-fusion`."""

import argparse
import dataclasses

from vvad_ros.cli.arguments import settings_from
from vvad_ros.cli.destinations import check_destinations, check_suffix
from vvad_ros.cli.labelled import of_split, read_folders
from vvad_ros.labels.clip import TRAIN
from vvad_ros.models.checkpoint import model_path
from vvad_ros.process import tune_process
from vvad_ros.settings import FusionTrainingSettings, Settings
from vvad_ros.training.fusion_trainer import train_fusion
from vvad_ros.training.scenes import record


def main(arguments: argparse.Namespace) -> int:
    settings = settings_from(arguments, FusionTrainingSettings)
    check_suffix("--output", arguments.output, [".safetensors"])
    check_destinations([arguments.output], [model_path(settings.model)])
    tune_process()
    recordings = record(
        of_split(read_folders(arguments.data), TRAIN), Settings(model=settings.model)
    )
    facts = {**dataclasses.asdict(settings), "model": model_path(settings.model).name}
    train_fusion(recordings, settings).save(arguments.output, facts)
    print(f"Wrote {arguments.output}")
    return 0
