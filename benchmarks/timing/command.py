"""`vvad run` on a video and a bag, beside a script that gives MediaPipe the video from OpenCV."""

from timing.bench import VVAD, WATCH, Bench, Usage, row, run, table
from timing.recordings import write_bag, write_video
from timing.scenes import LOOP

REPEATS = 5


def measure(bench: Bench) -> None:
    title = "The command: CPU ms a frame, frames a second, peak MB"
    table(title, "Scene", "H.264 video", "Bag of JPEGs", "MediaPipe on the video")
    for number, scene in enumerate(bench.scenes):
        images = list(bench.footage.frames(scene))
        video = write_video(bench.folder / "video.mp4", images, REPEATS)
        bag = write_bag(bench.folder / f"bag-{number}", images, REPEATS)
        options = ["--device", "cpu", "--output", bench.folder / "records.jsonl"]
        usages = [run([*VVAD, "run", path, *options]) for path in (video, bag)]
        usages.append(run([bench.arguments.peer, WATCH, "mediapipe", video, *scene[:3]]))
        row(scene, *map(describe, usages))


def describe(usage: Usage) -> str:
    frames = REPEATS * LOOP
    return f"{1000 * usage.cpu / frames:.1f}, {frames / usage.wall:.0f}, {usage.megabytes:.0f}"
