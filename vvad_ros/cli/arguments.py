"""The command line's grammar. It imports nothing heavy, so that `--help` is quick."""

import argparse
import sys
from collections.abc import Container
from pathlib import Path
from typing import Any, NoReturn, TypeVar

from vvad_ros import settings
from vvad_ros.core.options import Options
from vvad_ros.models.architectures import ARCHITECTURES
from vvad_ros.papers.settings import ComparisonSettings, PaperSettings

T = TypeVar("T", bound=Options)

_PUBLIC_SETS = "a copy of GRID, VidTIMIT or CUAVE"


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        print(f"vvad: error: {message}: see `{self.prog} --help`", file=sys.stderr)
        sys.exit(2)


def build_parser() -> argparse.ArgumentParser:
    parser = _Parser(prog="vvad", description="Who is speaking, from the camera alone.")
    verbs = parser.add_subparsers(dest="verb", required=True, metavar="COMMAND")

    def verb(name: str, purpose: str) -> argparse.ArgumentParser:
        return verbs.add_parser(name, help=purpose, description=purpose)

    setup = verb("setup", "Download and convert the models, once.")
    offline = "Use no network: take the wheels, or another machine's cache, from this folder."
    _add_path(setup, "--from", offline, "FOLDER", dest="offline")

    doctor = verb("doctor", "Check the installation and each device, and time them.")
    others = settings.Settings.options().keys() - {"model", "device", "threads"}
    _add_options(doctor, "detector", settings.Settings, without=others)

    run = verb("run", "Say who spoke when in recordings or before a camera.")
    inputs = "A video, a ROS 1 or ROS 2 bag, an image folder, or a camera (0, /dev/video0)."
    run.add_argument("inputs", nargs="+", metavar="INPUT", help=inputs)
    outputs = run.add_argument_group("outputs")
    _add_path(outputs, "-o --output", "JSON Lines, one record a frame; - for standard output.")
    _add_path(outputs, "--segments", "Who spoke when, as .csv or .rttm.")
    _add_path(outputs, "--video", "The input with its faces marked, as .mp4, .mkv or .mov.")
    _add_path(outputs, "--plot", "A timeline, as .png, .svg or .pdf.")
    _add_path(outputs, "--bag", "A ROS 2 bag of the nodes' topics: a new folder, or a .mcap file.")
    _add_flag(outputs, "--bag-inputs", "Put the images and the sound in that bag too.")
    _add_flag(outputs, "-q --quiet", "Show no summary or progress bar.")
    _add_options(run, "inputs", settings.InputSettings, settings.RunSettings)
    _add_judging(run, "Fuse each input's sound, or a camera's microphone.")

    check = verb("check", "Replay a recording, and fail unless who spoke when is as expected.")
    check.add_argument("input", metavar="BAG", help="A bag, a video or an image folder.")
    expect = "A CSV file with face, start and end, or a bag with a recorded /speaking topic."
    _add_path(check, "--expect", expect, required=True)
    _add_flag(check, "--update", "Write what is found to that file, unless it has been edited.")
    _add_path(check, "--junit", "The result as JUnit XML.")
    _add_path(check, "--plot", "Both timelines, as .png, .svg or .pdf.")
    _add_options(check, "comparing", settings.CheckSettings)
    _add_options(check, "input", settings.InputSettings)
    _add_judging(check, "Fuse the input's sound, and compare the fused answers.")

    label = verb("label", "Make training labels from recordings' own sound.")
    inputs = f"A video or bag with sound, a folder of them, or {_PUBLIC_SETS}."
    _add_path(label, "inputs", inputs, "INPUT", nargs="+")
    folder = "Where to write clips.csv and speech.csv. No recording is copied."
    _add_path(label, "-o --output", folder, "FOLDER", required=True)
    person = "Who is in them. By default, each recording is of a new person."
    label.add_argument("--person", default="", metavar="NAME", help=person)
    solo = "No one speaks off screen, so a face that is alone gets every voice."
    _add_flag(label, "--no-off-screen", solo)
    _add_options(label, "inputs", settings.InputSettings, settings.AudioSettings)
    turns = settings.FusionSettings.options().keys() - {"audio_offset"}
    _add_options(label, "sound", settings.FusionSettings, without=turns)
    _add_options(label, "detector", settings.Settings)

    evaluate = verb("eval", "Measure a model on labelled recordings.")
    _add_data(evaluate)
    split = "The split of clips.csv to use. By default, all but train."
    evaluate.add_argument("--split", default="", help=split)
    _add_path(evaluate, "--report", "An HTML report, with plots.")
    _add_path(evaluate, "--json", "Every figure, as JSON.")
    trained = "Also score what the model trained on, which flatters it."
    _add_flag(evaluate, "--include-trained", trained)
    _add_flag(evaluate, "--stress", "Repeat it with worse cameras, and a photograph.")
    _add_options(evaluate, "detector", settings.Settings)

    train = verb("train", "Train a model on labelled recordings, or adapt ours to them.")
    _add_data(train, " Or one file from --save-crops.")
    base = "Adapt this model: default, or the path of a checkpoint."
    train.add_argument("--from", dest="base", default="", metavar="MODEL", help=base)
    _add_path(train, "-o --output", "The checkpoint to write.")
    _add_path(train, "--save-crops", "Keep the mouth crops, to train from again or elsewhere.")
    _add_options(train, "training", settings.TrainingSettings)
    _add_options(train, "the papers' systems", PaperSettings)

    compare = verb("compare", "Train and score the papers' systems, beside the shipped model.")
    _add_data(compare)
    work = "Keeps crops of the faces, checkpoints and results. The same command resumes there."
    _add_path(compare, "--work", work, "FOLDER", required=True)
    only = "Work on these alone."
    compare.add_argument("--only", nargs="+", choices=ARCHITECTURES, metavar="ARCH", help=only)
    group = "A group to give the HTER of (default: studio)."
    compare.add_argument("--group", default="studio", help=group)
    _add_options(compare, "comparing", ComparisonSettings, settings.RunSettings)
    _add_options(compare, "training", PaperSettings, without={"length"})

    fusion = verb("train-fusion", "Train the fusion model on labelled recordings with sound.")
    _add_data(fusion)
    _add_path(fusion, "-o --output", "The checkpoint to write.", required=True)
    _add_options(fusion, "training", settings.FusionTrainingSettings)
    return parser


def settings_from(arguments: argparse.Namespace, kind: type[T]) -> T:
    """A setting for which the verb has no option keeps its default."""
    return kind(
        **{name: value for name, value in vars(arguments).items() if name in kind.options()}
    )


def _add_path(parser: Any, names: str, purpose: str, metavar: str = "FILE", **more: Any) -> None:
    parser.add_argument(*names.split(), type=Path, metavar=metavar, help=purpose, **more)


def _add_flag(parser: Any, names: str, purpose: str) -> None:
    parser.add_argument(*names.split(), action="store_true", help=purpose)


def _add_judging(parser: argparse.ArgumentParser, audio: str) -> None:
    _add_options(parser, "detector", settings.Settings)
    _add_flag(parser, "--audio", audio)
    _add_options(parser, "with --audio", settings.AudioSettings, settings.FusionSettings)


def _add_data(parser: argparse.ArgumentParser, more: str = "") -> None:
    purpose = f"A folder with clips.csv and speech.csv, or {_PUBLIC_SETS}.{more}"
    _add_path(parser, "data", purpose, "DATA", nargs="+")


def _add_options(
    parser: argparse.ArgumentParser, title: str, *kinds: type[Options], without: Container[str] = ()
) -> None:
    group = parser.add_argument_group(title)
    for name, option in (item for kind in kinds for item in kind.options().items()):
        if name in without:
            continue
        notes = [option.allowed, f"default: {option.default}" if option.default != "" else ""]
        details = "; ".join(filter(None, notes))
        group.add_argument(
            f"--{name.replace('_', '-')}",
            type=type(option.default),
            default=option.default,
            metavar=name.rpartition("_")[2].upper(),
            help=option.description + (f" ({details})" if details else ""),
        )
