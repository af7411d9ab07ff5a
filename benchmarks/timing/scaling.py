"""`vvad run` on ten times the frames, and on several inputs at once."""

import os

from timing.bench import VVAD, Bench, row, run, table
from timing.recordings import write_bag, write_video
from timing.scenes import LOOP, USUAL


def measure(bench: Bench) -> None:
    table(f"Longer and more recordings of {USUAL}", "Input", "Seconds", "Peak, MB")
    images = list(bench.footage.frames(USUAL))
    command = [*VVAD, "run", "--device", "cpu", "--output", bench.folder / "records.jsonl"]
    for kind, suffix, write in (("video", ".mp4", write_video), ("bag", "", write_bag)):
        paths = [write(bench.folder / f"long-{n}{suffix}", images, n) for n in (15, 150)]
        short, long = (run([*command, path]) for path in paths)
        for repeats, usage in ((15, short), (150, long)):
            row(
                f"A {kind} of {repeats * LOOP} frames",
                f"{usage.wall:.1f}",
                f"{usage.megabytes:.0f}",
            )
        bench.target(f"ten times the {kind}, times the time", long.wall / short.wall, 10.5)
        bench.target(
            f"ten times the {kind}, times the memory", long.megabytes / short.megabytes, 1.05
        )
    for jobs in sorted({1, min(os.cpu_count() or 1, 8)}):
        usage = run([*command, *[bench.folder / "long-15.mp4"] * 8, "--jobs", jobs])
        row(f"8 videos of {15 * LOOP} frames, `--jobs {jobs}`", f"{usage.wall:.1f}", "")
