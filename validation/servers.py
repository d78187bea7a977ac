"""Starts a real RabbitMQ or Kafka on the loopback interface, with its data in a temporary folder."""

import os
import signal
import socket
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

HERE = Path(__file__).resolve().parent
KAFKA_JARS = HERE.parent / "build" / "kafka"
# Debian's wrapper in /usr/sbin would use the system's user, data and configuration.
RABBITMQ_SERVER = "/usr/lib/rabbitmq/bin/rabbitmq-server"
LOOPBACK = "127.0.0.1"
START_SECONDS = 180


def install(broker: str) -> None:
    """Install what the broker needs and the machine lacks. Kafka needs Java 25 and Maven 3.10 to be there."""
    if broker == "rabbitmq":
        subprocess.run([HERE.parent / "scripts" / "install-packages", "rabbitmq-server"], check=True)
    else:
        copy = ["dependency:copy-dependencies", "-DincludeScope=runtime", f"-DoutputDirectory={KAFKA_JARS}"]
        subprocess.run(["mvn", "--batch-mode", "--quiet", "--file", HERE / "pom.xml", *copy], check=True)


def _free_ports(count: int) -> list[int]:
    with ExitStack() as stack:
        return [stack.enter_context(socket.create_server((LOOPBACK, 0))).getsockname()[1] for _ in range(count)]


@contextmanager
def _serving(command: list[str], port: int, folder: Path, variables: dict[str, str]) -> Iterator[None]:
    """Run a server until the block ends, which begins once its port answers."""
    with tempfile.TemporaryFile("w+") as log:
        environment = {"PATH": os.environ["PATH"], "HOME": str(folder), "LANG": "C.UTF-8", **variables}
        server = subprocess.Popen(
            command,
            cwd=folder,
            env=environment,
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            start_new_session=True,
        )
        try:
            deadline = time.monotonic() + START_SECONDS
            while not _answers(port):
                if server.poll() is not None or time.monotonic() > deadline:
                    log.seek(0)
                    raise RuntimeError(f"{command[0]} did not start:\n{log.read()[-3000:]}")
                time.sleep(0.3)
            yield
        finally:
            # Its data are thrown away, so nothing is gained by a gentle stop.
            with suppress(ProcessLookupError):
                os.killpg(server.pid, signal.SIGKILL)
            server.wait()


def _answers(port: int) -> bool:
    with socket.socket() as client:
        return client.connect_ex((LOOPBACK, port)) == 0


@contextmanager
def rabbitmq() -> Iterator[str]:
    """Give the endpoint of a running RabbitMQ."""
    port, node_port, epmd_port = _free_ports(3)
    with tempfile.TemporaryDirectory(prefix="latecomer-rabbitmq-") as name:
        folder = Path(name)
        (folder / "rabbitmq.conf").write_text(f"listeners.tcp.1 = {LOOPBACK}:{port}\nlog.console = true\n")
        (folder / "enabled_plugins").write_text("[].\n")
        erlang = {
            "ERL_EPMD_ADDRESS": LOOPBACK,
            "ERL_EPMD_PORT": str(epmd_port),
            # These reach the helper nodes that RabbitMQ starts, too. Idle schedulers sleep and do not spin.
            "ERL_AFLAGS": "-kernel inet_dist_use_interface {127,0,0,1} -start_epmd false +sbwt none +sbwtdcpu none "
            "+sbwtdio none",
        }
        node = {
            "RABBITMQ_NODENAME": "latecomer@localhost",
            "RABBITMQ_DIST_PORT": str(node_port),
            "RABBITMQ_CONF_ENV_FILE": str(folder / "none"),
            "RABBITMQ_ADVANCED_CONFIG_FILE": str(folder / "none.config"),
            "RABBITMQ_CONFIG_FILE": str(folder / "rabbitmq.conf"),
            "RABBITMQ_ENABLED_PLUGINS_FILE": str(folder / "enabled_plugins"),
            "RABBITMQ_MNESIA_BASE": str(folder / "data"),
            "RABBITMQ_LOG_BASE": str(folder / "logs"),
        }
        with _serving(["epmd"], epmd_port, folder, erlang), _serving([RABBITMQ_SERVER], port, folder, erlang | node):
            yield f"amqp://guest:guest@{LOOPBACK}:{port}/"


@contextmanager
def kafka() -> Iterator[str]:
    """Give the endpoint of a running Kafka: one node in KRaft mode, which is both broker and controller."""
    port, controller_port = _free_ports(2)
    with tempfile.TemporaryDirectory(prefix="latecomer-kafka-") as name:
        folder = Path(name)
        properties = {
            "process.roles": "broker,controller",
            "node.id": 1,
            "listeners": f"PLAINTEXT://{LOOPBACK}:{port},CONTROLLER://{LOOPBACK}:{controller_port}",
            "advertised.listeners": f"PLAINTEXT://{LOOPBACK}:{port}",
            "controller.listener.names": "CONTROLLER",
            "controller.quorum.voters": f"1@{LOOPBACK}:{controller_port}",
            "log.dirs": folder / "data",
            "offsets.topic.replication.factor": 1,
            "offsets.topic.num.partitions": 1,
            "log.cleaner.dedupe.buffer.size": 2**21,
        }
        (folder / "server.properties").write_text("".join(f"{key}={value}\n" for key, value in properties.items()))
        java = ["java", "-Xmx512m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-XX:-UsePerfData"]
        java += ["-Dorg.slf4j.simpleLogger.defaultLogLevel=warn", "-cp", f"{KAFKA_JARS}/*"]
        storage = ["kafka.tools.StorageTool", "format", "--config", "server.properties"]
        storage += ["--cluster-id", "bGF0ZWNvbWVyLWthZmthIQ"]
        subprocess.run([*java, *storage], cwd=folder, check=True, stdout=subprocess.DEVNULL)
        with _serving([*java, "kafka.Kafka", "server.properties"], port, folder, {}):
            yield f"{LOOPBACK}:{port}"


SERVERS = {"rabbitmq": rabbitmq, "kafka": kafka}
