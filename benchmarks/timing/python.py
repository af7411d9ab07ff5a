"""`SpeakingDetector.update` beside MediaPipe's `FaceMesh.process`."""

import json
import sys
from pathlib import Path

from timing.bench import WATCH, Bench, row, run, table
from timing.scenes import CROWD, DRIVING, LOOP, USUAL, Scene

TARGETS = {USUAL: 1 / 5, Scene(640, 480, 4): 1 / 5, DRIVING: 1 / 4, CROWD: 1 / 7}


def stored(bench: Bench, scene: Scene) -> Path:
    path = bench.folder / "frames"
    with path.open("wb") as file:
        file.writelines(bench.footage.frames(scene))
    return path


def watch(bench: Bench, system: str, path: Path, scene: Scene, *options: object) -> dict:
    python = bench.arguments.peer if system == "mediapipe" else sys.executable
    usage = run([python, WATCH, system, path, *scene[:3], *options])
    return json.loads(usage.output) | {"megabytes": usage.megabytes}


def measure(bench: Bench) -> None:
    columns = "CPU, ms", "p50, ms", "p99, ms", "Peak, MB", "Faces found"
    table("Python: ours / MediaPipe's", "Scene", "Ratio of CPU", *columns)
    costs = {}
    for scene in bench.scenes:
        path = stored(bench, scene)
        paces = {str(scene): [5 * LOOP]}
        if scene in TARGETS:
            paces[f"{scene}, paced at 30 Hz"] = [2 * LOOP, "--paced"]
        for name, options in paces.items():
            rounds = [
                [watch(bench, system, path, scene, *options) for system in ("cpu", "mediapipe")]
                for _ in range(3 if scene in TARGETS and "--paced" not in options else 1)
            ]
            rounds.sort(key=lambda pair: pair[0]["cpu"] / pair[1]["cpu"])
            ours, peer = rounds[len(rounds) // 2]
            costs.setdefault(scene, (ours["cpu"], peer["cpu"]))
            digits = {"cpu": 2, "p50": 2, "p99": 1, "megabytes": 0, "found": 1}
            pairs = (f"{ours[key]:.{n}f} / {peer[key]:.{n}f}" for key, n in digits.items())
            row(name, f"{ours['cpu'] / peer['cpu']:.2f}", *pairs)
    for scene, (ours_cpu, peer_cpu) in costs.items():
        if scene in TARGETS:
            bench.target(f"{scene}, share of MediaPipe's CPU", ours_cpu / peer_cpu, TARGETS[scene])
        if not scene.faces and (one := costs.get(scene._replace(faces=1))):
            bench.target(f"{scene}, share of one face's CPU", ours_cpu / one[0], 1)
    if bench.arguments.plot:
        plot(costs, bench.arguments.plot)


def plot(costs: dict[Scene, tuple[float, float]], path: Path) -> None:
    from matplotlib.figure import Figure

    sizes = list(dict.fromkeys(scene[:2] for scene in costs))
    figure = Figure((10, 3.6), layout="constrained")
    panels = figure.subplots(1, len(sizes), sharey=True, squeeze=False)[0]
    for axes, size in zip(panels, sizes, strict=True):
        scenes = [scene for scene in costs if scene[:2] == size]
        for index, (name, colour) in enumerate(
            {"vvad_ros": "#00734f", "MediaPipe": "#aaa"}.items()
        ):
            places = [n + 0.4 * index - 0.2 for n in range(len(scenes))]
            heights = [costs[scene][index] for scene in scenes]
            axes.bar_label(axes.bar(places, heights, 0.4, label=name, color=colour), fmt="%.1f")
        axes.set_xticks(range(len(scenes)), ["\n".join(str(s).split(", ")[1:]) for s in scenes])
        axes.set_title("{}x{}".format(*size))
        axes.spines[["top", "right"]].set_visible(False)
    panels[0].set_ylabel("CPU a frame, ms (lower is better)")
    panels[0].legend(frameon=False, loc="upper left")
    figure.savefig(path, dpi=100)
