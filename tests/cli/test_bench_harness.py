"""The benchmark refuses a figure from a run that went wrong, and counts shared memory once."""

import pytest
from measure import NATIVE, Bench, BenchError, Tool
from rows.schedule import Step, simulate
from suite import Workload

SHARES_64_MIB = """
import mmap, os, time
shared = mmap.mmap(-1, 64 << 20)
child = os.fork()
shared[::4096] = bytes(len(shared) // 4096)
time.sleep(1)
if child:
    os.wait()
"""


@pytest.mark.parametrize("script", ["echo other", '"$0" "$@"; exit 3'])
def test_a_tool_that_changes_the_outcome_is_refused(tmp_path, script):
    with pytest.raises(BenchError):
        Bench(tmp_path, tmp_path).seconds(Tool("sh", ("sh", "-c", script)), Workload("", ("echo", "a")))


def test_shared_pages_count_once(tmp_path):
    workload = Workload("", ("/usr/bin/python3", "-c", SHARES_64_MIB))
    assert 64 <= Bench(tmp_path, tmp_path).peak_mib(NATIVE, workload) < 128


@pytest.mark.parametrize(
    "steps, threads, cores, seconds",
    [
        ([Step(1), Step(3)], 1, 1, 4),  # all the work
        ([Step(1), Step(3)], 1, 16, 3),  # the slowest step
        ([Step(1), Step(3)], 4, 16, 0.75),
        ([Step(1, is_shared=True), Step(3)], 4, 16, 1),
    ],
)
def test_a_simulated_schedule_takes_as_long_as_its_bottleneck(steps, threads, cores, seconds):
    assert simulate(steps, threads, cores) == pytest.approx(seconds, rel=0.01)
