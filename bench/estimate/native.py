"""Measures jobs natively: their times, their page faults and their functions' timer samples."""

import dataclasses
import json
import statistics
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from estimate.cases import Job
from estimate.profiles import read_profile

TIMER = "cpu-clock:u"
SAMPLES_PER_SECOND = 10000


@dataclass
class Native:
    """A job's measurements. The first three lists have an entry for each timed run."""

    fingerprint: str
    user_seconds: list[float] = field(default_factory=list)
    system_seconds: list[float] = field(default_factory=list)
    page_faults: list[int] = field(default_factory=list)
    # Two independent profiles, each with the nanoseconds of user time in every function.
    samples: list[dict[str, int]] = field(default_factory=list)

    def run_seconds(self) -> list[float]:
        return [user + system for user, system in zip(self.user_seconds, self.system_seconds)]

    def seconds(self) -> float:
        """The CPU time of the best run, since a disturbance only ever adds time."""
        return min(self.run_seconds())

    def user(self) -> float:
        """The user time of the best run, in seconds.

        The kernel knows a run's CPU time exactly, but may divide it between user and system by
        where some 50 timer ticks landed. So the division is taken from all runs together.
        """
        return self.seconds() * sum(self.user_seconds) / sum(self.run_seconds())

    def system(self) -> float:
        return self.seconds() * sum(self.system_seconds) / sum(self.run_seconds())

    def noise(self) -> float:
        """How much longer the median run took than the best, as a share of the best."""
        return statistics.median(self.run_seconds()) / self.seconds() - 1

    def faults(self) -> float:
        return statistics.median(self.page_faults)


class NativeStore:
    """The measurements of jobs. With a file, they are kept until the job or its inputs change."""

    def __init__(self, path: Path | None) -> None:
        self._path = path
        stored = json.loads(path.read_text()) if path and path.exists() else {}
        self._by_name = {name: Native(**fields) for name, fields in stored.items()}

    def __getitem__(self, job: Job) -> Native:
        return self._by_name[job.name]

    def time(self, jobs: Sequence[Job], rounds: int) -> None:
        """Times the jobs that need it in turns, so that no disturbance spoils every run of one."""
        fresh = {job: Native(job.fingerprint()) for job in jobs}
        fresh = {job: each for job, each in fresh.items() if not self._holds(job, each.fingerprint)}
        for job in list(fresh) * rounds:
            usage = job.run()
            fresh[job].user_seconds.append(usage.ru_utime)
            fresh[job].system_seconds.append(usage.ru_stime)
            fresh[job].page_faults.append(usage.ru_minflt + usage.ru_majflt)
        self._by_name.update({job.name: each for job, each in fresh.items()})
        self._save()

    def sample(self, jobs: Sequence[Job], misscope: Path) -> None:
        """Takes the two profiles of each timed job that lacks them. Each pools several runs."""
        for number in (1, 2):
            for job in jobs:
                if len(self[job].samples) >= number:
                    continue
                path = job.file(f"native{number}.prof")
                options = ["--source", "hardware", "-e", TIMER, "-F", str(SAMPLES_PER_SECOND)]
                repeatedly = ["sh", "-c", "; ".join(['"$@"'] * job.sampled_runs), "sh"]
                job.run([misscope, "record", *options, "-o", path, "--", *repeatedly])
                self[job].samples.append(read_profile(misscope, path).by_function(TIMER))
                self._save()

    def _holds(self, job: Job, fingerprint: str) -> bool:
        return job.name in self._by_name and self[job].fingerprint == fingerprint

    def _save(self) -> None:
        if self._path:
            draft = self._path.with_name(self._path.name + ".new")
            draft.write_text(json.dumps({name: dataclasses.asdict(each) for name, each in self._by_name.items()}))
            draft.replace(self._path)
