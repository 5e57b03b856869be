"""Start real nodes as processes in a private ROS domain on this machine, and talk to them."""

import contextlib
import fcntl
import json
import os
import signal
import subprocess
import sys
import tempfile
import threading
from pathlib import Path
from random import SystemRandom
from signal import SIGINT

import rclpy
from diagnostic_msgs.msg import DiagnosticArray
from rcl_interfaces.srv import GetParameters, SetParametersAtomically
from rclpy.executors import SingleThreadedExecutor
from rclpy.parameter import Parameter, parameter_value_to_python

from polestep.ros.startup.discovery import keep_ros_local
from support import wait_for

LIFETIME = 600  # s, after which a process ends even if the test that started it was killed


class Process:
    """A process in a group of its own, with its output in a file."""

    def __init__(self, command, env, log, lifetime=LIFETIME, output=None, **options):
        self.log = log
        with log.open("w") as file:
            self.popen = subprocess.Popen(
                command,
                env=env,
                stdin=subprocess.DEVNULL,
                stdout=file if output is None else output,
                stderr=subprocess.STDOUT,
                start_new_session=True,
                preexec_fn=lambda: signal.alarm(lifetime),
                **options,
            )
        self.pid = self.popen.pid

    @property
    def output(self):
        return self.log.read_text()

    def says(self, text):
        """Wait until the text is in the output."""
        wait_for(lambda: self.popen.poll() is not None or text in self.output)
        assert text in self.output

    def signal(self, number):
        self.popen.send_signal(number)

    def wait(self, timeout=40):
        return self.popen.wait(timeout)

    def stop(self, number=SIGINT):
        """Send a signal and return the exit code."""
        self.signal(number)
        return self.wait()

    def end(self):
        """Ask the whole group to leave, so that DDS frees its shared memory, and then insist."""
        for number in (signal.SIGCONT, signal.SIGINT, signal.SIGKILL):
            with contextlib.suppress(ProcessLookupError, subprocess.TimeoutExpired):
                os.killpg(self.pid, number)
                if number != signal.SIGCONT:
                    self.popen.wait(10)


class Ros:
    """A context manager that owns a domain, a probe node and every process that it starts."""

    def __init__(self, folder, lifetime=LIFETIME):
        self.folder, self.lifetime = Path(folder), lifetime
        self.processes, self._clients, self._diagnostics = [], {}, None

    def __enter__(self):
        self.domain, self._lock = _claim_domain()
        keep_ros_local()
        self.env = {"ROS_DOMAIN_ID": str(self.domain), "ROS_LOG_DIR": str(self.folder / "log")}
        self._context = rclpy.Context()
        rclpy.init(args=[], context=self._context, domain_id=self.domain)
        self.node = rclpy.create_node("probe", context=self._context)
        self._executor = SingleThreadedExecutor(context=self._context)
        self._executor.add_node(self.node)
        self._spinning = True
        self._thread = threading.Thread(target=self._spin, daemon=True)
        self._thread.start()
        return self

    def __exit__(self, *_):
        self._spinning = False
        self._executor.create_task(lambda: None)  # which ends its wait
        self._thread.join()
        self._executor.shutdown()
        self.node.destroy_node()
        self._context.shutdown()
        for process in self.processes:
            process.end()
            print(f"--- {process.log.name}\n{process.output[-3000:]}", end="")
        self._lock.close()

    def _spin(self):
        while self._spinning:
            self._executor.spin_once(timeout_sec=0.1)

    def between_callbacks(self, function, *arguments):
        """Call a function in the probe's own thread, and return its result."""
        task = self._executor.create_task(function, *arguments)
        wait_for(task.done)
        return task.result()

    def run(self, *command, name="process", env=None, **options):
        """Start any command in this domain."""
        log = self.folder / f"{len(self.processes)}-{name}.log"
        env = {**os.environ, **self.env, **(env or {})}
        self.processes.append(Process(list(map(str, command)), env, log, self.lifetime, **options))
        return self.processes[-1]

    def start(self, executable, parameters=None, *arguments):
        """Start one of our nodes. `arguments` are further ROS arguments."""
        pairs = (f"{key}:={json.dumps(value)}" for key, value in (parameters or {}).items())
        options = [word for pair in pairs for word in ("-p", pair)]
        command = (
            sys.executable,
            "-m",
            "polestep.nodes",
            executable,
            "--ros-args",
            *options,
            *arguments,
        )
        return self.run(*command, name=executable)

    def demo(self, *arguments):
        """Start `polestep demo`."""
        return self.run(sys.executable, "-m", "polestep", "demo", *arguments, name="demo")

    def listen(self, kind, topic, qos=1000):
        """Return a list that fills with a topic's messages."""
        messages = []
        self.node.create_subscription(kind, topic, messages.append, qos)
        return messages

    def publisher(self, kind, topic, subscribers=1):
        """Return a publisher, once it has this many subscribers. The probe's own count too."""
        publisher = self.node.create_publisher(kind, topic, 10)
        wait_for(lambda: publisher.get_subscription_count() >= subscribers)
        return publisher

    def call(self, kind, service, **fields):
        """Call a service and return its response.

        Fast DDS drops a response if the server has not yet discovered the client, and the server
        logs that. Only then is the call made again.
        """
        if service not in self._clients:
            self._clients[service] = self.node.create_client(kind, service)
        wait_for(self._clients[service].service_is_ready)
        dropped = self._dropped_responses()
        future = self._clients[service].call_async(kind.Request(**fields))
        wait_for(lambda: future.done() or self._dropped_responses() > dropped)
        return future.result() if future.done() else self.call(kind, service, **fields)

    def _dropped_responses(self):
        return sum(process.output.count("failed to send response") for process in self.processes)

    def set_parameters(self, node, values):
        """Change parameters live, and return the SetParametersResult."""
        messages = [Parameter(key, value=value).to_parameter_msg() for key, value in values.items()]
        service = f"{node}/set_parameters_atomically"
        return self.call(SetParametersAtomically, service, parameters=messages).result

    def parameter(self, node, key):
        """Return a node's parameter."""
        reply = self.call(GetParameters, f"{node}/get_parameters", names=[key])
        return parameter_value_to_python(reply.values[0])

    def status(self, node, text="", **waiting):
        """Wait for a node's next line on /diagnostics that holds the text, and return it."""
        seen = len(self.hear_diagnostics())

        def look():
            lines = (line for array in self._diagnostics[seen:] for line in array.status)
            return next((s for s in lines if s.name == node and text in s.message), None)

        return wait_for(look, **waiting)

    def latest(self, node, text="", **waiting):
        """Wait until a node's newest line holds the text, and return it.

        That line may be a second old. So this shows that a change has happened, and unlike
        `status` it cannot show that a state has lasted.
        """
        self.hear_diagnostics()

        def look():
            lines = (line for array in reversed(self._diagnostics[:]) for line in array.status)
            newest = next((line for line in lines if line.name == node), None)
            return newest if newest and text in newest.message else None

        return wait_for(look, **waiting)

    def hear_diagnostics(self):
        """Start to listen to /diagnostics, if that has not begun, and return all that was heard."""
        if self._diagnostics is None:
            self._diagnostics = self.listen(DiagnosticArray, "/diagnostics")
        return self._diagnostics


def _claim_domain():
    """Return a domain that no other test on this machine holds, and the lock that says so."""
    for domain in SystemRandom().sample(range(20, 90), 70):
        lock = Path(tempfile.gettempdir(), f"polestep-domain-{os.getuid()}-{domain}").open("w")  # noqa: SIM115
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            lock.close()
        else:
            return domain, lock
    raise RuntimeError("every test domain is taken")
