"""Does `vvad train --from` help at a hard site, and what does it cost elsewhere?

Some of the corpus's training people become the site: far away, in infrared-like grey, under lamps
whose flicker rolls down the picture. A base model is trained without them. Five minutes of the site
go through `vvad label` and `vvad train --from`, and its other clips keep the corpus's labels.
"""

import argparse
import dataclasses
import json
import sys
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import av
import cv2
import numpy as np

from vvad_ros.audio.resampling import RATE, Resampler
from vvad_ros.cli.main import main as vvad
from vvad_ros.datasets.clip import Clip
from vvad_ros.datasets.corpus import read_corpus, write_corpus
from vvad_ros.evaluation.stress import STRESSES, StressContext

FPS, SCALE, SECONDS = 25, 0.6, 300
BAND_DEPTH, BAND_PIXELS, BAND_HZ = 0.1, 30, 4.3
MOST_DEV_COST = 1.0  # points of HTER


def seconds_of(clip: Clip) -> float:
    with av.open(str(clip.path)) as file:
        return file.duration / av.time_base if file.streams.audio or not clip.speech else 0


def choose_site(clips: list[Clip]) -> tuple[list[Clip], list[Clip]]:
    """Clips to adapt on and others of the same people, the groups taking turns."""
    people = defaultdict(list)
    for clip in clips:
        people[clip.person] += [clip] * (seconds_of(clip) > 0)
    turns, ranked = defaultdict(int), []
    for name in np.random.default_rng(0).permutation(sorted(people)):
        if len(theirs := people[name]) > 1:
            turns[theirs[0].group] += 1
            ranked.append((turns[theirs[0].group], theirs[:40]))
    adapt, test = [], []
    for _, theirs in sorted(ranked, key=lambda pair: pair[0]):
        if sum(map(seconds_of, adapt)) < SECONDS:
            adapt, test = adapt + theirs[::2], test + theirs[1::2]
    return adapt, test


def pictures(clip: Clip, context: StressContext) -> Iterator[np.ndarray]:
    frames = list(STRESSES["infrared-like grey"](clip.frames(), context))
    times = np.array([frame.time for frame in frames])
    for time in np.arange(0, times[-1], 1 / FPS):
        image = frames[np.abs(times - time).argmin()].image
        size = [2 * round(side * SCALE / 2) for side in image.shape[::-1]]
        image = cv2.resize(image, size, interpolation=cv2.INTER_AREA)
        phase = np.arange(len(image))[:, None] / BAND_PIXELS - BAND_HZ * time
        lit = image * (0.85 + BAND_DEPTH * np.sin(2 * np.pi * phase))
        yield (lit + context.random.normal(0, 2, lit.shape)).clip(0, 255).astype(np.uint8)


def film(clip: Clip, folder: Path, context: StressContext) -> Clip:
    """The clip as the site's camera and microphone would have it."""
    images, resampler = list(pictures(clip, context)), Resampler()
    sound = context.random.normal(0, 0.001, len(images) * RATE // FPS).astype(np.float32)
    if clip.speech:
        voice = np.concatenate([*map(resampler.convert, clip.open().sounds())])[: len(sound)]
        sound[: len(voice)] += voice
    path = folder / clip.path.name
    with av.open(str(path), "w") as file:
        video = file.add_stream("libx264", FPS, {"crf": "20"})
        video.codec_context.height, video.codec_context.width = images[0].shape
        audio = file.add_stream("aac", RATE, layout="mono")
        samples = av.AudioFrame.from_ndarray(sound[None], "fltp", "mono")
        samples.sample_rate, samples.pts = RATE, 0
        file.mux([*audio.encode(samples), *audio.encode()])
        for image in [*(av.VideoFrame.from_ndarray(image, "gray") for image in images), None]:
            file.mux(video.encode(image))
    return dataclasses.replace(clip, path=path)


def prepare(corpus: Path, work: Path, steps: int) -> None:
    clips = [clip for clip in read_corpus(corpus) if clip.split == "train"]
    parts = dict(zip(("recorded", "test"), choose_site(clips), strict=True))
    site, context = (
        {clip.person for clip in parts["test"]},
        StressContext(100, np.random.default_rng(0)),
    )
    for name in (*parts, "others"):
        (work / name).mkdir(parents=True, exist_ok=True)
    for clip in parts["recorded"]:
        film(clip, work / "recorded", context)
    write_corpus(work / "test", [film(clip, work / "test", context) for clip in parts["test"]], {})
    write_corpus(work / "others", [clip for clip in clips if clip.person not in site], {})
    for name, chosen in parts.items():
        print(f"{name}: {sum(map(seconds_of, chosen)):.0f} s of {len(site)} people")
    run(
        "train", work / "others", "--holdout=0", f"--steps={steps}", "-o", work / "base.safetensors"
    )


def run(*arguments: object) -> None:
    if vvad(list(map(str, arguments))):
        sys.exit(1)


def hter(data: Path, model: Path) -> float:
    figures = model.with_name(f"{model.stem}-{data.name}.json")
    run("eval", data, "--model", model, "--json", figures)
    return 100 * json.loads(figures.read_text())["all"]["hter"]["value"]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("work", type=Path, help="for the site's videos and the models; reused")
    parser.add_argument("--base-steps", type=int, default=2500)
    arguments = parser.parse_args()
    corpus, work = arguments.corpus, arguments.work
    base, adapted = work / "base.safetensors", work / "adapted.safetensors"
    if not base.exists():
        prepare(corpus, work, arguments.base_steps)
    if not (work / "labels").exists():  # a clip in which no face is found is reported and skipped
        vvad(["label", str(work / "recorded"), "--model", str(base), "-o", str(work / "labels")])
    run("train", work / "labels", "--from", base, "-o", adapted)
    site, dev = ([hter(data, m) for m in (base, adapted)] for data in (work / "test", corpus))
    print("HTER at the site {:.1f}% -> {:.1f}%, on dev {:.1f}% -> {:.1f}%".format(*site, *dev))
    return int(site[1] >= site[0] or dev[1] - dev[0] >= MOST_DEV_COST)


if __name__ == "__main__":
    sys.exit(main())
