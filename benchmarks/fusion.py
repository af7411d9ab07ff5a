"""Compare audio alone, video alone, their AND, and the fusion, on a corpus's dev people.

Prints Markdown tables of HTER in percent, and exits 1 if a target is missed.
"""

import argparse
import sys
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from matplotlib.figure import Figure

from vvad_ros.audio.sound import Sound
from vvad_ros.audio.vad import VoiceDetector
from vvad_ros.core.csv_files import read_table
from vvad_ros.core.tables import format_number, markdown_table
from vvad_ros.datasets.corpus import read_corpus
from vvad_ros.fusion.fuser import Fuser
from vvad_ros.fusion.listening import Listener
from vvad_ros.results import Speaking
from vvad_ros.settings import FusionSettings, Settings
from vvad_ros.training.fusion import scenes
from vvad_ros.training.fusion.scenes import Scene, WatchedClip

FPS, WARM_UP, COLLAR = 25, 8, 5  # the last two in frames
SPOKEN = 10  # seconds
SYSTEMS = ("audio", "video", "AND", "fusion")
NOISES = {"clean": None} | {
    f"{kind} {snr} dB": (kind, snr) for kind in ("engine", "babble") for snr in (10, 0, -5)
}
OFF_SCREEN = "off-screen voice"
MOUTHING = ("mouthing in silence", "mouthing beside a talker", "mouthing under a voice")


class Case(NamedTuple):
    scene: Scene
    noise: tuple[str, int] | None = None
    lost: str = ""  # this sense goes half way through, and only what follows is scored


def conditions(people: Sequence[WatchedClip], random: np.random.Generator) -> dict[str, list[Case]]:
    talkers, listeners = ([p for p in people if bool(p.clip.speech) == k] for k in (True, False))

    def stranger(person: WatchedClip) -> WatchedClip:
        return random.choice([t for t in talkers if t.clip.person != person.clip.person])

    everyone = [scenes.alone(person, FPS) for person in people]
    talking = [Case(scenes.alone(person, FPS)) for person in talkers]
    pairs = [([t, stranger(t)], random.choice(listeners, 2)) for t in talkers]
    return {
        **{name: [Case(scene, kind) for scene in everyone] for name, kind in NOISES.items()},
        OFF_SCREEN: talking + [Case(scenes.dubbed(p, stranger(p).voice, FPS)) for p in listeners],
        "two faces": [Case(scenes.taking_turns(*pair, FPS)) for pair in pairs],
        "audio lost": [Case(scene, lost="audio") for scene in everyone],
        "video lost": [Case(scene, lost="video") for scene in everyone],
        MOUTHING[0]: talking + [Case(scenes.dubbed(t, 0 * t.voice, FPS)) for t in talkers],
        MOUTHING[1]: [Case(scenes.together(both, FPS)) for both, _ in pairs],
        MOUTHING[2]: talking + [Case(scenes.dubbed(t, stranger(t).voice, FPS)) for t in talkers],
    }


class Bench:
    def __init__(self, people: Sequence[WatchedClip], settings: FusionSettings) -> None:
        self._talkers = [person for person in people if person.clip.speech]
        self._settings, self._voices = settings, VoiceDetector(fusion_model=settings.fusion_model)
        self._random = np.random.default_rng(0)

    def score(self, trials: Sequence[Case]) -> dict[str, float]:
        columns = defaultdict(list)
        for trial in trials:
            for name, column in self._run(trial):
                columns[name].append(column)
        flags = {name: np.concatenate(parts) for name, parts in columns.items()}
        truth = flags["truth"]
        scores = {s: 50 * (np.mean(~flags[s][truth]) + np.mean(flags[s][~truth])) for s in SYSTEMS}
        scores["in a turn"] = 100 * np.mean(flags["turn"][truth])
        if flags["dubbed"].any():
            scores["credited"] = 100 * np.mean(flags["fusion"][flags["dubbed"]])
            scores["let in"] = 100 * np.mean(flags["turn"][flags["dubbed"]])
        return scores

    def _sound(self, trial: Case) -> Sound:
        scene, random = trial.scene, self._random
        background = scenes.hiss(scene.samples, 35, random)
        if trial.noise and trial.noise[0] == "engine":
            background += scenes.engine(scene.samples, trial.noise[1], random)
        elif trial.noise:
            own = {t.clip.person for t in self._talkers if t.voice is scene.voice}
            others = [t.voice for t in self._talkers if t.clip.person not in own]
            background += scenes.babble(scene.samples, trial.noise[1], random, others)
        return scene.sound(background)

    def _run(self, trial: Case) -> Iterator[tuple[str, np.ndarray]]:
        """Each system's flags on the scored frames of each face."""
        times, seen, fuser = trial.scene.times, trial.scene.seen(), Fuser(self._settings)
        half = len(times) // 2
        self._voices.reset()
        voices = self._voices.update(self._sound(trial))
        latest = np.searchsorted([voice.time for voice in voices], times, side="right") - 1
        audio = np.array([voices[index].active for index in latest])
        if trial.lost == "audio":
            voices, audio[half:] = voices[: latest[half]], False
        if trial.lost == "video":
            seen[half:] = [Speaking()] * (len(seen) - half)
        fused = []
        for result, now, first, last in zip(seen, times, [-1, *latest], latest, strict=False):
            for voice in voices[first + 1 : last + 1]:
                fuser.hear(voice)
            fused.append(fuser.see(result, float(now)))
        turns = [turn for result in fused for turn in result.turns] + fuser.finish()

        for key, sequence in enumerate(trial.scene.sequences, start=1):
            scored = np.arange(len(times)) >= max(WARM_UP, half * bool(trial.lost))
            for change in np.flatnonzero(np.diff(sequence.truth)):
                scored[max(change + 1 - COLLAR, 0) : change + 1 + COLLAR] = False
            video, fusion = (
                np.array([any(f.id == key and f.speaking for f in r.faces) for r in results])
                for results in (seen, fused)
            )
            inside = np.zeros(len(times), bool)
            for turn in turns:
                if turn.speaker == key and turn.end is not None:
                    inside |= (turn.start <= times) & (times <= turn.end)
            columns = {"audio": audio, "video": video, "AND": audio & video, "fusion": fusion}
            columns |= {
                "truth": sequence.truth,
                "turn": inside,
                "dubbed": audio & ~sequence.truth.any(),
            }
            yield from ((name, column[scored]) for name, column in columns.items())


def found_offset(person: WatchedClip, delay: float, settings: FusionSettings) -> float:
    """After `SPOKEN` seconds of speech, with the sound's stamps that late. NaN if there is none."""
    scene, listener = scenes.alone(person, FPS), Listener(fusion=settings)
    sounds = [scene.sound(scenes.hiss(scene.samples, 35, np.random.default_rng(0)), delay=delay)]
    frames = np.searchsorted(scene.sequences[0].truth.cumsum(), SPOKEN * FPS)
    for seen, time in zip(scene.seen()[:frames], scene.times.tolist(), strict=False):
        offset, sounds = listener.update(seen, time, sounds).audio_offset, []
    return np.nan if offset is None else offset


def offsets_missed(people: Sequence[WatchedClip], settings: FusionSettings) -> float:
    """A recording may be out of step itself, so what is found in it as it stands is allowed for."""
    random, errors, own = np.random.default_rng(0), [], []
    for person in people:
        if person.clip.speaking_at(np.arange(0, person.duration, 1 / FPS)).sum() >= SPOKEN * FPS:
            own.append(found_offset(person, 0, settings))
            for delay in random.uniform(-1, 1, 4):
                errors.append(found_offset(person, delay, settings) + delay - own[-1])
    print(f"Offsets in {len(own)} clips as they stand, in s: {np.sort(own).round(2).tolist()}\n")
    return 100 * np.mean(~(np.abs(errors) <= 0.08))


def print_table(rows: dict[str, dict[str, float]], columns: Sequence[str]) -> None:
    body = [[name, *(format_number(scores[c]) for c in columns)] for name, scores in rows.items()]
    print(markdown_table([["Condition", *columns], *body]), end="\n\n")


def plot(rows: dict[str, dict[str, float]], path: Path) -> None:
    figure = Figure((10, 4), layout="constrained")
    axes, places = figure.add_subplot(), np.arange(len(rows))
    colours = ("#e69f00", "#56b4e9", "#999999", "#00734f")
    for index, (system, colour) in enumerate(zip(SYSTEMS, colours, strict=True)):
        heights = [scores[system] for scores in rows.values()]
        axes.bar(places + 0.2 * index - 0.3, heights, 0.2, label=system, color=colour)
    axes.set_xticks(places, [name.replace(" ", "\n", 1) for name in rows])
    axes.set_ylabel("HTER for each face, % (lower is better)")
    axes.spines[["top", "right"]].set_visible(False)
    figure.legend(loc="outside upper center", ncols=4, frameon=False)
    figure.savefig(path, dpi=100)


def report(people: Sequence[WatchedClip], aligned: set[Path], arguments: argparse.Namespace) -> int:
    bench = Bench(people, settings := FusionSettings(fusion_model=arguments.fusion_model))
    rows = {k: bench.score(v) for k, v in conditions(people, np.random.default_rng(0)).items()}
    extra = {name: rows.pop(name) for name in MOUTHING}
    mean = {key: np.mean([row[key] for row in rows.values()]) for key in (*SYSTEMS, "in a turn")}
    print_table(rows | {"mean": mean} | extra, (*SYSTEMS, "in a turn"))
    if exact := [scenes.alone(p, FPS) for p in people if p.clip.path in aligned]:
        print(f"The {len(exact)} clips labelled by word alignment:\n")
        trials = {name: [Case(scene, kind) for scene in exact] for name, kind in NOISES.items()}
        print_table({name: bench.score(own) for name, own in trials.items()}, SYSTEMS)
    if arguments.plot:
        plot(rows | {"mean": mean}, arguments.plot)
    halved = max(rows[k]["fusion"] / rows[k]["audio"] for k in ("babble 0 dB", OFF_SCREEN))
    targets = [
        ("fusion over audio, in babble at 0 dB or with an off-screen voice", halved, 0.5),
        ("points worse than video", max(r["fusion"] - r["video"] for r in rows.values()), 1),
        ("mean over the best other's", mean["fusion"] / min(mean[s] for s in SYSTEMS[:3]), 1),
        ("% of an off-screen voice credited to the face", rows[OFF_SCREEN]["credited"], 5),
        ("the fusion's mean", mean["fusion"], 2.5),
        ("% of another's voice credited to a talking face", extra[MOUTHING[2]]["credited"], 30),
        ("% of offsets not found within 80 ms", offsets_missed(people, settings), 10),
    ]
    for name, value, limit in targets:
        print(f"{name}: {value:.2f} (at most {limit}){' MISSED' if value > limit else ''}")
    print(f"% of an off-screen voice inside a turn of the face: {rows[OFF_SCREEN]['let in']:.2f}")
    return int(any(value > limit for _, value, limit in targets))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--model", default="default")
    parser.add_argument("--fusion-model", default="default")
    parser.add_argument("--plot", type=Path)
    arguments = parser.parse_args()
    cv2.setNumThreads(0)
    clips = [clip for clip in read_corpus(arguments.corpus) if clip.split == "dev"]
    people = scenes.watch(clips, Settings(model=arguments.model))
    rows = [row.cells for row in read_table(arguments.corpus / "clips.csv", ["file"])]
    aligned = {arguments.corpus / row["file"] for row in rows if row.get("labels") == "alignment"}
    return report(people, aligned, arguments)


if __name__ == "__main__":
    sys.exit(main())
