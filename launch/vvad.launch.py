"""Starts vvad_node, and whichever other nodes the arguments ask for."""

import os
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

from launch import LaunchContext, LaunchDescription
from launch.actions import DeclareLaunchArgument, OpaqueFunction, TimerAction
from launch.conditions import IfCondition
from launch.events.process import ProcessExited
from launch.substitutions import LaunchConfiguration
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue

PRESETS = ("hri", "infotainment")
RESPAWN_DELAY = 0.2  # seconds
# A node that crashes this often in a row, each time within these seconds, cannot start.
MOST_CRASHES, STARTING = 5, 5.0
ARGUMENTS = {
    "image_topic": ("image_raw", "The camera's Image or CompressedImage topic."),
    "params_file": ("", "A YAML file of parameters; config/vvad.yaml is an example."),
    "use_sim_time": ("false", "Follow /clock. With a source, replay_node publishes it."),
    "namespace": ("", "The namespace of the nodes and of their topics."),
    "overlay": ("false", "Publish the marked picture on speaking/overlay."),
    "source": ("", "A video, bag, image folder or webcam (0) to play on image_topic."),
    "source_topic": ("", "The topic to play, if the source is a bag with several."),
    "loop": ("false", "Play the source again and again."),
    "rate": ("1", "How many times as fast as recorded to play the source."),
    "lossless": ("false", "For tests: drop no image, and answer exactly as `vvad run` does."),
    "preset": ("", "Settings for a kind of use: hri or infotainment."),
    "audio": ("false", "Fuse with audio, and publish speaking/fused and speaking/turns."),
    "audio_topic": ("audio", "The sound's topic. With a source, its sound is played there."),
    "audio_format": ("", "What AudioData without audio_info holds: mp3, or as S16LE,16000,1."),
    "microphone": ("", "Record from this device in place of audio_topic: default, or its name."),
    "vad_topic": ("", "Another audio VAD's topic, such as a Bool, in place of audio_vad_node."),
    "hri_bridge": ("false", "Publish on the ROS4HRI topics too. Needs hri_msgs."),
}


def generate_launch_description() -> LaunchDescription:
    declarations = [
        DeclareLaunchArgument(name, default_value=default, description=description)
        for name, (default, description) in ARGUMENTS.items()
    ]
    return LaunchDescription([*declarations, OpaqueFunction(function=nodes)])


def nodes(context: LaunchContext) -> list[Node]:
    def text(name: str) -> str:
        return str(LaunchConfiguration(name).perform(context))

    def flag(name: str) -> bool:
        return bool(IfCondition(LaunchConfiguration(name)).evaluate(context))

    files = [Path(text("params_file")).expanduser()] if text("params_file") else []
    if files and not files[0].is_file():  # launch_ros would carry on without it
        raise FileNotFoundError(f"params_file {files[0]} does not exist: check the path")
    if preset := text("preset"):
        if preset not in PRESETS:
            raise ValueError(f"there is no preset {preset}: choose {' or '.join(PRESETS)}")
        files.insert(0, Path(__file__).parent.parent / "config" / f"{preset}.yaml")
    remappings = [
        ("image_raw", text("image_topic")),
        ("audio", text("audio_topic")),
        ("voice_activity", text("vad_topic") or "voice_activity"),
    ]

    def as_text(name: str) -> ParameterValue:
        return ParameterValue(LaunchConfiguration(name), value_type=str)

    def node(executable: str, **parameters: object) -> Node:
        make = partial(
            Node,
            package="vvad_ros",
            executable=executable,
            namespace=text("namespace") or None,
            parameters=[{"use_sim_time": flag("use_sim_time"), **parameters}, *files],
            remappings=remappings,
            output="screen",
        )
        return respawning(make)

    started = [node("vvad_node", lossless=flag("lossless"))]
    if flag("overlay"):
        started.append(node("overlay_node"))
    if flag("audio") or text("microphone") or text("vad_topic"):
        started.append(node("fusion_node"))
        if not text("vad_topic"):
            started.append(
                node(
                    "audio_vad_node",
                    microphone=as_text("microphone"),
                    audio_format=as_text("audio_format"),
                )
            )
    if flag("hri_bridge"):
        started.append(node("hri_bridge_node"))
    if text("source"):
        started.append(
            node(
                "replay_node",
                source=as_text("source"),
                topic=as_text("source_topic"),
                audio_format=as_text("audio_format"),
                loop=flag("loop"),
                rate=ParameterValue(LaunchConfiguration("rate"), value_type=float),
                lossless=flag("lossless"),
                audio=flag("audio") and not (text("microphone") or text("vad_topic")),
            )
        )
    return started


def respawning(make: Callable[..., Node], crashes: int = 0) -> Node:
    """A node that crashes is started again. One that cannot start ends the launch, with a status
    that scripts can see."""
    started = time.monotonic()

    def on_exit(event: ProcessExited, context: LaunchContext) -> TimerAction | None:
        if not event.returncode or context.is_shutdown:
            return None
        count = crashes + 1 if time.monotonic() - started < STARTING else 1
        crashed = event.returncode < 0 or event.returncode == os.EX_SOFTWARE
        if not crashed or count >= MOST_CRASHES:
            raise RuntimeError(f"{event.process_name} failed; its last line above says why")
        return TimerAction(period=RESPAWN_DELAY, actions=[respawning(make, count)])

    return make(on_exit=on_exit)
