"""The command line's grammar. It imports nothing heavy, so that `--help` is quick."""

import argparse
import sys
from collections.abc import Container
from pathlib import Path
from typing import NoReturn, TypeVar

from vvad_ros.core.options import Options
from vvad_ros.models.architectures import ARCHITECTURES
from vvad_ros.papers.settings import ComparisonSettings, PaperSettings
from vvad_ros.settings import (
    AudioSettings,
    CheckSettings,
    FusionSettings,
    FusionTrainingSettings,
    InputSettings,
    RunSettings,
    Settings,
    TrainingSettings,
)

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
    setup.add_argument(
        "--from",
        dest="offline",
        type=Path,
        metavar="FOLDER",
        help="Use no network: take the wheels, or another machine's cache, from this folder.",
    )

    doctor = verb("doctor", "Check the installation and each device, and time them.")
    others = Settings.options().keys() - {"model", "device", "threads"}
    _add_options(doctor, "detector", Settings, without=others)

    run = verb("run", "Say who spoke when in recordings or before a camera.")
    run.add_argument(
        "inputs",
        nargs="+",
        metavar="INPUT",
        help="A video, a ROS 1 or ROS 2 bag, an image folder, or a camera (0, /dev/video0).",
    )
    outputs = run.add_argument_group("outputs")
    for flags, purpose in (
        (("-o", "--output"), "JSON Lines, one record a frame; - for standard output."),
        (("--segments",), "Who spoke when, as .csv or .rttm."),
        (("--video",), "The input with its faces marked, as .mp4, .mkv or .mov."),
        (("--plot",), "A timeline, as .png, .svg or .pdf."),
        (("--bag",), "A ROS 2 bag of the nodes' topics: a new folder, or one .mcap file."),
    ):
        outputs.add_argument(*flags, type=Path, metavar="FILE", help=purpose)
    outputs.add_argument(
        "--bag-inputs", action="store_true", help="Put the images and the sound in that bag too."
    )
    outputs.add_argument("-q", "--quiet", action="store_true", help="No summary or progress bar.")
    _add_options(run, "inputs", InputSettings, RunSettings)
    _add_judging(run, "Fuse each input's sound, or a camera's microphone.")

    check = verb("check", "Replay a recording, and fail unless who spoke when is as expected.")
    check.add_argument("input", metavar="BAG", help="A bag, a video or an image folder.")
    check.add_argument(
        "--expect",
        type=Path,
        required=True,
        metavar="FILE",
        help="A CSV file with face, start and end, or a bag with a recorded /speaking topic.",
    )
    check.add_argument("--update", action="store_true", help="Write what is found to that file.")
    check.add_argument("--junit", type=Path, metavar="FILE", help="The result as JUnit XML.")
    check.add_argument(
        "--plot", type=Path, metavar="FILE", help="Both timelines, as .png, .svg or .pdf."
    )
    _add_options(check, "comparing", CheckSettings)
    _add_options(check, "input", InputSettings)
    _add_judging(check, "Fuse the input's sound, and compare the fused answers.")

    label = verb("label", "Make training labels from recordings' own sound.")
    label.add_argument(
        "inputs",
        nargs="+",
        type=Path,
        metavar="INPUT",
        help=f"A video or bag with sound, a folder of them, or {_PUBLIC_SETS}.",
    )
    label.add_argument(
        "-o",
        "--output",
        type=Path,
        required=True,
        metavar="FOLDER",
        help="Where to write clips.csv and speech.csv. No recording is copied.",
    )
    label.add_argument(
        "--person", default="", metavar="NAME", help="Who is in them. By default, one person each."
    )
    label.add_argument(
        "--no-off-screen",
        action="store_true",
        help="No one speaks off screen: give every voice to a face that is alone, unread or not.",
    )
    _add_options(label, "inputs", InputSettings, AudioSettings)
    _add_options(label, "detector", Settings)

    evaluate = verb("eval", "Measure a model on labelled recordings.")
    _add_data(evaluate)
    evaluate.add_argument(
        "--split", default="", help="The split of clips.csv to use. By default, all but train."
    )
    evaluate.add_argument("--report", type=Path, metavar="FILE", help="An HTML report, with plots.")
    evaluate.add_argument("--json", type=Path, metavar="FILE", help="Every figure, as JSON.")
    evaluate.add_argument(
        "--stress", action="store_true", help="Repeat it with worse cameras, and a photograph."
    )
    _add_options(evaluate, "detector", Settings)

    train = verb("train", "Train a model on labelled recordings, or adapt ours to them.")
    _add_data(train, " Or one file from --save-crops.")
    train.add_argument(
        "--from",
        dest="base",
        default="",
        metavar="MODEL",
        help="Adapt this model: default, or the path of a checkpoint.",
    )
    train.add_argument("-o", "--output", type=Path, metavar="FILE", help="The checkpoint to write.")
    train.add_argument(
        "--save-crops",
        type=Path,
        metavar="FILE",
        help="Keep the labelled mouth crops, to train from again or on another machine.",
    )
    _add_options(train, "training", TrainingSettings)
    _add_options(train, "the papers' systems", PaperSettings)

    compare = verb("compare", "Train and score the papers' systems, beside the shipped model.")
    _add_data(compare)
    compare.add_argument(
        "--work",
        type=Path,
        required=True,
        metavar="FOLDER",
        help="Keeps crops of the faces, checkpoints and results. The same command resumes there.",
    )
    compare.add_argument(
        "--only", nargs="+", choices=ARCHITECTURES, metavar="ARCH", help="Work on these alone."
    )
    compare.add_argument(
        "--group", default="studio", help="A group to give the HTER of (default: studio)."
    )
    _add_options(compare, "comparing", ComparisonSettings, RunSettings)
    _add_options(compare, "training", PaperSettings, without={"length"})

    fusion = verb("train-fusion", "Train the fusion model on labelled recordings with sound.")
    _add_data(fusion)
    fusion.add_argument(
        "-o", "--output", type=Path, required=True, metavar="FILE", help="The checkpoint to write."
    )
    _add_options(fusion, "training", FusionTrainingSettings)
    return parser


def settings_from(arguments: argparse.Namespace, kind: type[T]) -> T:
    """A setting for which the verb has no option keeps its default."""
    return kind(
        **{name: value for name, value in vars(arguments).items() if name in kind.options()}
    )


def _add_judging(parser: argparse.ArgumentParser, audio: str) -> None:
    _add_options(parser, "detector", Settings)
    parser.add_argument("--audio", action="store_true", help=audio)
    _add_options(parser, "with --audio", AudioSettings, FusionSettings)


def _add_data(parser: argparse.ArgumentParser, more: str = "") -> None:
    purpose = f"A folder with clips.csv and speech.csv, or {_PUBLIC_SETS}.{more}"
    parser.add_argument("data", nargs="+", type=Path, metavar="DATA", help=purpose)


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
