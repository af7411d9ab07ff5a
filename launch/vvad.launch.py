"""Starts vvad_node, and replay_node and overlay_node if asked."""

from pathlib import Path

from launch import LaunchContext, LaunchDescription
from launch.actions import DeclareLaunchArgument, OpaqueFunction
from launch.conditions import IfCondition
from launch.events.process import ProcessExited
from launch.substitutions import LaunchConfiguration
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue

ARGUMENTS = {
    "image_topic": ("image_raw", "The camera's Image or CompressedImage topic."),
    "params_file": ("", "A YAML file of parameters; config/vvad.yaml is an example."),
    "use_sim_time": ("false", "Follow /clock. With a source, replay_node publishes it."),
    "namespace": ("", "The namespace of the nodes and of their topics."),
    "overlay": ("false", "Publish the marked picture on speaking/overlay."),
    "source": ("", "A video, bag, image folder or webcam (0) to play on image_topic."),
    "source_topic": ("", "The topic to play, if the source is a bag with several."),
    "loop": ("false", "Play the source again and again."),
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

    def node(executable: str, **parameters: object) -> Node:
        return Node(
            package="vvad_ros",
            executable=executable,
            namespace=text("namespace") or None,
            parameters=[{"use_sim_time": flag("use_sim_time"), **parameters}, *files],
            remappings=[("image_raw", text("image_topic"))],
            output="screen",
            on_exit=end_on_failure,
        )

    started = [node("vvad_node")]
    if flag("overlay"):
        started.append(node("overlay_node"))
    if text("source"):
        source = ParameterValue(LaunchConfiguration("source"), value_type=str)
        topic = ParameterValue(LaunchConfiguration("source_topic"), value_type=str)
        started.append(node("replay_node", source=source, topic=topic, loop=flag("loop")))
    return started


def end_on_failure(event: ProcessExited, context: LaunchContext) -> None:
    """A node that cannot start ends the launch, with a status that scripts can see."""
    if event.returncode and not context.is_shutdown:
        raise RuntimeError(f"{event.process_name} failed; its last line above says why")
