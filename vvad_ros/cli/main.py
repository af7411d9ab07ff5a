"""The entry point, and each verb: one call of the library, which it loads only then."""

import contextlib
import math
import os
import signal
import sys
import time
from argparse import Namespace
from collections.abc import Sequence

from vvad_ros import settings
from vvad_ros.cli.arguments import build_parser, settings_from
from vvad_ros.core.log import discard, log, log_to_terminal, say
from vvad_ros.core.names import printable
from vvad_ros.errors import VvadError, first_line
from vvad_ros.models.architectures import DEFAULT
from vvad_ros.papers.settings import ComparisonSettings, PaperSettings

# Seconds. A closed terminal sends its signal twice, and the second must not stop the clearing up.
_SIGNAL_ECHO = 2


def main(argv: Sequence[str] | None = None) -> int:
    args = build_parser().parse_args(argv)
    log_to_terminal()
    try:
        with contextlib.suppress(ImportError):  # `vvad doctor` must run without OpenCV
            from vvad_ros.core.processes import tune_process

            tune_process()
        status = _VERBS[args.verb](args)
        print(end="", flush=True)  # so that a full disk is reported here, and not at the exit
    except VvadError as error:
        log.error(error)
    except BrokenPipeError:  # the reader, such as `head`, has had enough
        pass
    except OSError as error:
        log.error(f"{error.filename or 'output'}: {first_line(error)}: check permissions and space")
    except KeyboardInterrupt:
        say("vvad: interrupted", sys.stderr)
        return 130
    else:
        return status
    return 1


def console() -> None:
    """`vvad`, as a process of its own."""
    _interrupt_on_signals()
    os.environ.setdefault("OPENCV_LOG_LEVEL", "OFF")  # its faults reach the user as ours
    status = main()
    for stream in filter(None, (sys.stdout, sys.stderr)):
        try:
            stream.flush()
        except OSError:
            discard(stream)
    sys.exit(status)


def _interrupt_on_signals() -> None:
    """SIGTERM and a closed terminal act as Ctrl-C does, so that drafts are cleared away."""
    last = -math.inf

    def interrupt(*_: object) -> None:
        nonlocal last
        if time.monotonic() - last > _SIGNAL_ECHO:
            last = time.monotonic()
            raise KeyboardInterrupt

    signal.signal(signal.SIGTERM, interrupt)
    if hasattr(signal, "SIGHUP") and signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # nohup
        signal.signal(signal.SIGHUP, interrupt)


def _setup(args: Namespace) -> int:
    from vvad_ros.runtime import cache
    from vvad_ros.runtime.setup.provision import provision

    provision(args.offline)
    print(f"The models are ready in {cache.folder()}")
    if (clip := cache.folder() / cache.DEMO_CLIP).is_file():
        print(f"Try: vvad run {clip}")
    return 0


def _doctor(args: Namespace) -> int:
    from vvad_ros.doctor.findings import checkup, print_section

    faults = sum(print_section(*part) for part in checkup(settings_from(args, settings.Settings)))
    print(f"\nFaults found: {faults}." if faults else "\nNo fault was found.")
    return int(faults > 0)


def _run(args: Namespace) -> int:
    from vvad_ros.offline.run import STDOUT, Outputs, RunResult, run
    from vvad_ros.offline.writers.text import summary

    def show(result: RunResult) -> None:
        if result.speech_log.frames and not args.quiet:
            say(summary(result.speech_log), sys.stderr if args.output == STDOUT else sys.stdout)

    jobs = settings_from(args, settings.RunSettings).jobs
    outputs = Outputs(args.output, args.segments, args.video, args.plot, args.bag, args.bag_inputs)
    results = run(
        args.inputs, outputs, _setup_from(args), jobs, progress=not args.quiet, on_result=show
    )
    return int(any(result.error for result in results))


def _check(args: Namespace) -> int:
    from vvad_ros.offline.checking.check import check

    chosen = settings_from(args, settings.CheckSettings)
    result = check(
        args.input, args.expect, chosen, _setup_from(args), args.update, args.junit, args.plot
    )
    stretches = sum(map(len, result.found.values()))
    wrote = printable(f"Wrote {args.expect}. Stretches of speech: {stretches}.")
    print(wrote if args.update else result)
    return int(bool(result.differences))


def _label(args: Namespace) -> int:
    from vvad_ros.datasets.label import label

    return int(
        bool(
            label(
                args.inputs, args.output, _setup_from(args), args.person, args.no_off_screen
            ).errors
        )
    )


def _eval(args: Namespace) -> int:
    from vvad_ros.evaluation.columns import evaluation_text
    from vvad_ros.evaluation.evaluate import evaluate

    chosen = settings_from(args, settings.Settings)
    evaluation = evaluate(
        args.data, chosen, args.split, args.stress, args.json, args.report, args.include_trained
    )
    print(evaluation_text(evaluation))
    return int(bool(evaluation.faults))


def _train(args: Namespace) -> int:
    from vvad_ros.papers.train import train_paper
    from vvad_ros.training.crnn.train import train

    chosen, paper = (
        settings_from(args, settings.TrainingSettings),
        settings_from(args, PaperSettings),
    )
    if chosen.arch == DEFAULT and paper == PaperSettings():
        result = train(args.data, args.output, chosen, args.base, args.save_crops)
    elif args.base and chosen.arch != DEFAULT:
        raise VvadError(f"--from is not for {chosen.arch}: leave out --arch")
    else:
        result = train_paper(args.data, args.output, chosen, paper, args.save_crops)
    if result.summaries:
        print(f"\n{result}")
    return 0


def _train_fusion(args: Namespace) -> int:
    from vvad_ros.training.fusion.train import train_fusion

    train_fusion(args.data, args.output, settings_from(args, settings.FusionTrainingSettings))
    return 0


def _compare(args: Namespace) -> int:
    from vvad_ros.papers.compare import compare

    jobs = settings_from(args, settings.RunSettings).jobs
    chosen, paper = settings_from(args, ComparisonSettings), settings_from(args, PaperSettings)
    result = compare(args.data, args.work, chosen, paper, args.only or (), args.group, jobs)
    if result.tables:
        print(result.tables)
    print(f"{result.finished} of {result.trials} trials are in {args.work}")
    return int(bool(result.errors))


def _setup_from(args: Namespace) -> settings.Setup:
    return settings.Setup(
        settings_from(args, settings.Settings),
        settings_from(args, settings.InputSettings),
        getattr(args, "audio", False),
        settings_from(args, settings.AudioSettings),
        settings_from(args, settings.FusionSettings),
    )


_VERBS = {"setup": _setup, "doctor": _doctor, "run": _run, "check": _check, "label": _label}
_VERBS |= {"eval": _eval, "train": _train, "train-fusion": _train_fusion, "compare": _compare}
