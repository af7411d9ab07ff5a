"""A real ROS graph: the installed nodes in their own processes, and a probe in this one."""

import array
import signal
import subprocess
import sys
import time
import uuid
from pathlib import Path

import cv2
import rclpy
from ament_index_python.packages import get_package_prefix
from diagnostic_msgs.msg import DiagnosticArray
from lifecycle_msgs.msg import Transition
from lifecycle_msgs.srv import ChangeState, GetState
from rcl_interfaces.srv import SetParametersAtomically
from rclpy.executors import SingleThreadedExecutor
from rclpy.parameter import Parameter
from rclpy.qos import QoSProfile, ReliabilityPolicy
from rclpy.time import Time
from sensor_msgs.msg import CompressedImage, Image
from std_msgs.msg import Header

from vvad_ros.messages.convert import messages
from vvad_ros.msg import FusedSpeaking, Speaking, Turn

PATIENCE = 30  # seconds; only a failing test waits this long


def header(number):
    return Header(stamp=Time(seconds=1000 + number / 30).to_msg(), frame_id="eye")


def raw(image, number):
    return messages.image(header(number), image)


def jpeg(image, number):
    data = array.array("B", cv2.imencode(".jpg", image)[1].tobytes())
    return CompressedImage(header=header(number), format="not what it says", data=data)


class Process:
    ending = signal.SIGTERM

    def __init__(self, command, log):
        self._log = log
        with log.open("w") as file:
            self.popen = subprocess.Popen(command, stdout=file, stderr=subprocess.STDOUT)

    @property
    def log(self):
        return self._log.read_text()

    def kill(self):
        self.popen.kill()

    def wait(self):
        return self.popen.wait(PATIENCE)


class Graph:
    """Everything lives in a namespace of its own."""

    def __init__(self, folder):
        self.namespace = f"/test_{uuid.uuid4().hex[:8]}"
        self.node = rclpy.create_node("probe", namespace=self.namespace)
        self._executor = SingleThreadedExecutor()
        self._executor.add_node(self.node)
        self._folder, self._processes, self._clients = folder, [], {}

    def close(self):
        for process in self._processes:
            process.popen.send_signal(process.ending)
        for process in self._processes:
            process.wait()
        self._executor.shutdown()
        self.node.destroy_node()
        logs = "\n".join(process.log for process in self._processes)
        assert "Traceback" not in logs, logs

    def spawn(self, *command):
        self._processes.append(Process(command, self._folder / f"{len(self._processes)}.log"))
        return self._processes[-1]

    def start(self, executable, *arguments, prefix=(), namespace="", **parameters):
        """`executable` is one of the package's, or a full path."""
        path = Path(get_package_prefix("vvad_ros"), "lib", "vvad_ros", executable)
        options = [part for item in parameters.items() for part in ("-p", "{}:={}".format(*item))]
        place = f"__ns:={self.namespace}/{namespace}".rstrip("/")
        return self.spawn(*prefix, path, "--ros-args", "-r", place, *arguments, *options)

    def run(self, module, *arguments, prefix=()):
        """One of `support`'s programs, in this namespace."""
        python = "env", "-C", Path(__file__).parent.parent, sys.executable, "-m", module
        process = self.spawn(*prefix, *python, self.namespace, *arguments)
        process.ending = signal.SIGKILL if "unshare" in prefix else process.ending
        return process

    def paced(self, count):
        """Counts at 30 a second."""
        start = time.monotonic()
        for number in range(count):
            while (left := start + number / 30 - time.monotonic()) > 0:
                self._executor.spin_once(timeout_sec=left)
            yield number

    def until(self, condition, patience=PATIENCE):
        deadline = time.monotonic() + patience
        while not (value := condition()):
            assert time.monotonic() < deadline, "\n".join(p.log for p in self._processes)
            self._executor.spin_once(timeout_sec=0.02)
        return value

    def pause(self, seconds):
        end = time.monotonic() + seconds
        self.until(lambda: time.monotonic() > end)

    def listen(self, kind, topic):
        heard = []
        self.node.create_subscription(kind, topic, heard.append, 500)
        return heard

    def call(self, kind, service, **fields):
        if service not in self._clients:
            self._clients[service] = self.node.create_client(kind, service)
            self.until(self._clients[service].service_is_ready)
            self.pause(0.2)  # for the server to discover the client in turn
        future = self._clients[service].call_async(kind.Request(**fields))
        self.until(future.done)
        return future.result()

    def set(self, node="vvad_node", **values):
        parameters = [Parameter(name, value=v).to_parameter_msg() for name, v in values.items()]
        service = f"{node}/set_parameters_atomically"
        return self.call(SetParametersAtomically, service, parameters=parameters).result

    def transition(self, label):
        change = Transition(label=label)
        return self.call(ChangeState, "vvad_node/change_state", transition=change).success

    def state(self):
        return self.call(GetState, "vvad_node/get_state").current_state.label


class Diagnostics:
    def __init__(self, graph):
        self._graph, self._reports = graph, graph.listen(DiagnosticArray, "/diagnostics")

    def so_far(self, subject, level):
        """The messages of that level that a node of this graph has given."""
        statuses = (status for report in self._reports for status in report.status)
        ours = (s for s in statuses if s.name.startswith(self._graph.namespace[1:]))
        return [s.message for s in ours if s.name.endswith(subject) and s.level == level]

    def until(self, **wanted):
        """The next status of this graph's whose values, `level` or `message` are those."""
        self._reports.clear()

        def found():
            for status in (status for report in self._reports for status in report.status):
                values = {pair.key: pair.value for pair in status.values}
                values |= {"level": status.level, "message": status.message, "name": status.name}
                if self._graph.namespace[1:] in status.name and wanted.items() <= values.items():
                    return values

        return self._graph.until(found)


class Camera:
    """Sends an image only when the last is answered, so a slow machine drops none."""

    def __init__(self, graph, kind=Image, topic="image_raw", reliable=True, answers="speaking"):
        policy = ReliabilityPolicy.RELIABLE if reliable else ReliabilityPolicy.BEST_EFFORT
        qos = QoSProfile(depth=10, reliability=policy)
        self.publisher = graph.node.create_publisher(kind, topic, qos)
        self.answers = graph.listen(Speaking, answers)
        self._graph, self._encode = graph, raw if kind is Image else jpeg
        self.number = 0

    def connect(self, subscribers=1):
        self._graph.until(lambda: self.publisher.get_subscription_count() >= subscribers)
        self._graph.pause(0.3)  # discovery in the other direction
        return self

    def send(self, message):
        count = len(self.answers)
        self.publisher.publish(message)

        def answer():
            return next((a for a in self.answers[count:] if a.header == message.header), None)

        return self._graph.until(answer)

    def play(self, images):
        first, self.number = self.number, self.number + len(images)
        return [self.send(self._encode(image, n)) for n, image in enumerate(images, first)]


class Feed:
    """Sends the detector's real results to a fusion node, in step with its answers."""

    def __init__(self, graph, **parameters):
        self.fused = graph.listen(FusedSpeaking, "speaking/fused")
        self.turns = graph.listen(Turn, "speaking/turns")
        self.node = graph.start("fusion_node", **parameters)
        self._graph, self.number = graph, 0
        self._speaking = graph.node.create_publisher(Speaking, "speaking", 10)
        graph.until(self._speaking.get_subscription_count)
        graph.pause(0.3)

    def send(self, result):
        self.number += 1
        self._speaking.publish(messages.speaking(header(self.number), result))

    def answer(self):
        return next((m for m in self.fused if m.header == header(self.number)), None)

    def play(self, results):
        for result in results:
            self.send(result)
            answer = self._graph.until(self.answer)
        return answer
