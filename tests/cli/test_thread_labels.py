"""A count that depends on how threads interleave is labelled estimated, wherever it is shown or stored."""

import pytest
from recording import record  # noqa: F401
from repositories import repository  # noqa: F401

pytestmark = pytest.mark.simulator

PROGRAM = """#include <misscope.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
static void *idle(void *nothing) { return nothing; }
int main(void) {
    pthread_t thread;
    if (THREADED) pthread_create(&thread, NULL, idle, NULL), pthread_join(thread, NULL);
    misscope_begin("work");
    for (int i = 0; i < 10000 * (1 + THREADED); i++) ((volatile char *)malloc(64))[0] = 1;
    misscope_end("work");
}"""
LAST_LEVEL = {"cache-misses", "LLC-load-misses", "LLC-store-misses", "LLC-fetch-misses"}
UPPER_LEVELS = {"L1-dcache-load-misses", "L1-dcache-store-misses", "L2-accesses", "L2-misses"}
UPPER_LEVELS |= {"LLC-loads", "LLC-stores", "cache-references"}


def estimated(events):
    return {name for name, event in events.items() if event["source"] == "estimated"}


@pytest.fixture
def programs(compile_program):
    return [compile_program("labels.c", f"-DTHREADED={threaded}", text=PROGRAM) for threaded in (0, 1)]


def test_stat_and_its_regions(stat, programs):
    alone, threaded = (stat(program) for program in programs)
    assert alone["coherence-misses"] == alone["spin-instructions"] == 0
    always = estimated(alone.json["events"])
    assert not always & (LAST_LEVEL | UPPER_LEVELS)
    expected = always | LAST_LEVEL | (UPPER_LEVELS if threaded["coherence-misses"] else set())
    assert estimated(threaded.json["events"]) == estimated(threaded.json["regions"][0]["events"]) == expected


def test_processes_and_the_cachegrind_model_share_nothing(stat, programs):
    assert not LAST_LEVEL & estimated(stat("sh", "-c", "/bin/true; /bin/true").json["events"])
    assert not LAST_LEVEL & estimated(stat(programs[1], model="cachegrind").json["events"])


def test_only_a_threaded_program_gets_the_heading(misscope, programs):
    alone, threaded = (misscope("stat", "--cpu-model", "generic", program).stderr for program in programs)
    assert "Between threads" in threaded and "Between threads" not in alone
    assert all(text.count("coherence-misses") >= 1 and "spin-instructions" in text for text in (alone, threaded))


def test_a_profile(record, programs):
    assert [record(program).view("report", "-e", "cache-misses")["source"] for program in programs] == [
        "simulated",
        "estimated",
    ]


@pytest.mark.slow
@pytest.mark.needs("git")
def test_a_series_goes_on_when_the_program_gets_threads(repository, root):
    repository.suite(build=f"gcc -pthread -I{root}/include -include settings.h labels.c -o planted", common="metrics = cache-misses\nparts = no")
    for threaded in (0, 1):
        repository.commit(files={"labels.c": PROGRAM}, THREADED=threaded)
        repository.json("bench")
    assert repository.stored("origin") == [("simulated",), ("estimated",)]
    (series,) = repository.json("history", "show")["series"]
    assert (series["source"], len(series["points"])) == ("estimated", 2)
    builds = repository.builds()
    repository.json("bench")
    assert repository.builds() == builds
    repository.run("compare", "HEAD~", "HEAD", status=1)
