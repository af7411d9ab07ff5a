"""Starts vvad_node, and whichever other nodes the arguments ask for."""

from pathlib import Path

from launch import LaunchContext, LaunchDescription
from launch.actions import DeclareLaunchArgument, OpaqueFunction
from launch.conditions import IfCondition
from launch.events.process import ProcessExited
from launch.substitutions import LaunchConfiguration
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue

PRESETS = ("hri", "infotainment")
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
        return Node(
            package="vvad_ros",
            executable=executable,
            namespace=text("namespace") or None,
            parameters=[{"use_sim_time": flag("use_sim_time"), **parameters}, *files],
            remappings=remappings,
            output="screen",
            on_exit=end_on_failure,
        )

    started = [node("vvad_node", lossless=flag("lossless"))]
    if flag("overlay"):
        started.append(node("overlay_node"))
    if flag("audio") or text("microphone") or text("vad_topic"):
        started.append(node("fusion_node"))
        if not text("vad_topic"):
            started.append(node("audio_vad_node", microphone=as_text("microphone")))
    if flag("hri_bridge"):
        started.append(node("hri_bridge_node"))
    if text("source"):
        started.append(
            node(
                "replay_node",
                source=as_text("source"),
                topic=as_text("source_topic"),
                loop=flag("loop"),
                rate=ParameterValue(LaunchConfiguration("rate"), value_type=float),
                lossless=flag("lossless"),
                audio=flag("audio") and not (text("microphone") or text("vad_topic")),
            )
        )
    return started


def end_on_failure(event: ProcessExited, context: LaunchContext) -> None:
    """A node that cannot start ends the launch, with a status that scripts can see."""
    if event.returncode and not context.is_shutdown:
        raise RuntimeError(f"{event.process_name} failed; its last line above says why")
