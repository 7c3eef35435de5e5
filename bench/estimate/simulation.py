"""Simulates jobs on one CPU model."""

import configparser
import os
import re
import subprocess
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from estimate.cases import Job
from estimate.profiles import Profile, read_profile
from measure import BenchError

HERTZ = {"GHz": 1e9, "MHz": 1e6}


def probed_model(misscope: Path, folder: Path) -> Path:
    """Measures this machine into a new model in `folder`. The user's own `host` stays as it is."""
    model = folder / "config" / "misscope" / "host.ini"
    model.unlink(missing_ok=True)
    environment = {**os.environ, "XDG_CONFIG_HOME": str(folder / "config")}
    subprocess.run([misscope, "probe", "--save"], env=environment, capture_output=True, check=True)
    return model


class Simulator:
    def __init__(self, misscope: Path, model: str, at_once: int, reuses_profiles: bool) -> None:
        self._misscope, self._model = misscope, model
        self._at_once, self._reuses_profiles = at_once, reuses_profiles
        keys = configparser.ConfigParser(interpolation=None)
        keys.read_string(subprocess.run([misscope, "models", model], capture_output=True, check=True).stdout.decode())
        clock = re.fullmatch(r"([\d.]+) *([GM]Hz)", keys["cpu"]["clock"])
        if not clock:
            raise BenchError(f"the clock of {model} is {keys['cpu']['clock']}, and not in GHz or MHz")
        self.hertz = float(clock[1]) * HERTZ[clock[2]]

    def profiles(self, jobs: Sequence[Job]) -> Iterator[Profile]:
        """Yields each job's profile, in order, and leaves its file among the results."""
        pool = ThreadPoolExecutor(self._at_once)
        try:
            yield from pool.map(self._record, jobs)
        finally:
            pool.shutdown(cancel_futures=True)

    def _record(self, job: Job) -> Profile:
        path = job.file("prof")
        if not (self._reuses_profiles and path.exists()):
            job.run([self._misscope, "record", "--source", "simulated", "--cpu-model", self._model, "-o", path, "--"])
        return read_profile(self._misscope, path)
