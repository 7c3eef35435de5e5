"""Runs redis-server on loopback as docs/long-runs.md does, for its test and its benchmark."""

import os
import socket
import subprocess
import time
from pathlib import Path

KEYS = 500_000
PATIENCE_S = 120


def free_port() -> str:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return str(probe.getsockname()[1])


class RedisServer:
    """`tool` is a misscope command, whose window starts closed, or empty for a native run."""

    def __init__(self, folder: Path, tool: list[str]) -> None:
        self.folder, self.port = folder, free_port()
        os.mkfifo(folder / "ctl")
        os.mkfifo(folder / "ack")
        prefix = [*tool, "-D", "-1", "--control", "fifo:ctl,ack", "--"] if tool else []
        server = ["redis-server", "--bind", "127.0.0.1", "--port", self.port, "--save", ""]
        with open(folder / "log", "wb") as log:
            self.process = subprocess.Popen([*prefix, *server], cwd=folder, stdout=log, stderr=log)

    def __enter__(self) -> "RedisServer":
        deadline = time.monotonic() + PATIENCE_S
        while self.client("redis-cli", "ping").strip() != "PONG":
            if self.process.poll() is not None or time.monotonic() > deadline:
                self.process.kill()
                raise RuntimeError(f"redis-server did not start:\n{(self.folder / 'log').read_text()}")
            time.sleep(0.1)
        return self

    def __exit__(self, *_: object) -> None:
        self.client("redis-cli", "shutdown", "nosave")
        self.process.wait(PATIENCE_S)

    def client(self, program: str, *words: str) -> str:
        command = [program, "-h", "127.0.0.1", "-p", self.port, *words]
        return subprocess.run(command, capture_output=True, text=True, check=False).stdout

    def requests_per_second(self, kind: str, count: int, pipeline: int) -> float:
        words = ["--csv", "-t", kind, "-n", str(count), "-r", str(KEYS), "-P", str(pipeline)]
        return float(self.client("redis-benchmark", *words).splitlines()[-1].split(",")[1].strip('"'))

    def control(self, command: str) -> None:
        (self.folder / "ctl").write_text(f"{command}\n")
        with open(self.folder / "ack", "rb", buffering=0) as answers:
            answers.read(len("ack\n\0"))
