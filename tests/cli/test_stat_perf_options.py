"""The options of stat that perf's users bring along. Where perf is installed, it is the oracle."""

import json
import os
import subprocess

import pytest

NATIVE = ["--source", "hardware"]

# It touches 16,000 new pages, and has 1,000 of them counted.
PHASES = r"""
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>
static void touch(int pages) {
    for (int i = 0; i < pages; i++) *(char *)mmap(0, 1, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) = 1;
}
static void command(int control, int answers, const char *text) {
    char answer[5];
    if (write(control, text, strlen(text)) < 0 || read(answers, answer, 5) != 5 || strcmp(answer, "ack\n")) _exit(1);
}
int main(void) {
    int control = open("ctl", O_WRONLY), answers = open("ack", O_RDONLY);
    touch(5000);
    command(control, answers, "unknown\nping\n");
    for (int round = 0; round < 2; round++) {
        command(control, answers, "enable\n");
        touch(500);
        command(control, answers, "disable");
        touch(5000);
    }
}
"""


@pytest.fixture
def run(misscope, tmp_path):
    def checked(*words, **options):
        result = misscope("stat", "-o", "-", *words, cwd=tmp_path, **options)
        if result.returncode == 125 and "perf_event" in result.stderr:
            pytest.skip("the kernel allows no software events")
        assert result.returncode == 0, result.stderr
        return result

    return checked


def perf_lines(*words):
    result = subprocess.run(["perf", "stat", *words], capture_output=True, text=True, env={**os.environ, "LC_ALL": "C"})
    if result.returncode:
        pytest.skip("perf does not work here")
    return result.stderr.splitlines()


@pytest.mark.parametrize("channel", ["fifo", "fd"])
def test_control_counts_only_while_it_is_enabled(run, tmp_path, compile_program, channel):
    for name in "ctl", "ack":
        os.mkfifo(tmp_path / name)
    ends = [os.open(tmp_path / name, os.O_RDWR) for name in ("ctl", "ack")]
    control = "fifo:ctl,ack" if channel == "fifo" else f"fd:{ends[0]},{ends[1]}"
    program = compile_program("phases.c", text=PHASES)
    result = run("-D", "-1", "--control", control, "-e", "page-faults", "--json", program, pass_fds=ends)
    for end in ends:
        os.close(end)
    assert 1000 <= json.loads(result.stdout)["events"]["page-faults"]["value"] <= 1010


def test_a_delay_leaves_out_the_start_and_a_window_that_never_opens_gives_no_zeros(run):
    late = json.loads(run("-D", "100", "-e", "page-faults", "--json", "sh", "-c", "sleep 1; exec true").stdout)
    assert late["events"]["page-faults"]["value"] > 0 and not late["warnings"]
    never = json.loads(run("-D", "60000", "-e", "page-faults", "--json", "true").stdout)
    assert never["events"]["page-faults"]["value"] is None and "never enabled" in never["warnings"][0]


def test_the_program_goes_on_when_its_controller_has_gone(run):
    reading, writing = os.pipe()
    unread, answers = os.pipe()
    os.write(writing, b"enable\n")
    os.close(writing)
    os.close(unread)
    result = run("-D-1", f"--control=fd:{reading},{answers}", "-e", "task-clock", "--json", "sleep", "0.1",
                 pass_fds=[reading, answers])  # fmt: skip
    os.close(reading)
    os.close(answers)
    assert json.loads(result.stdout)["events"]["task-clock"]["value"] is not None


@pytest.mark.parametrize(
    "options, complaint",
    [
        (["--control", "fifo:absent"], "mkfifo"),
        (["--control", "fifo:/dev/null"], "not a FIFO"),
        (["--control", "fd:99"], "open descriptor"),
        (["--control", "ctl"], "fifo:CTL"),
        (["-D", "-2"], "-D needs"),
        (["--timeout", "-1"], "--timeout needs"),
        (["-j", "-x,"], "choose one"),
    ],
)
def test_bad_options_are_refused_before_the_program_runs(misscope, options, complaint):
    result = misscope("stat", *options, "echo", "ran")
    assert result.stdout == "" and (complaint in result.stderr or "perf_event" in result.stderr)


@pytest.mark.parametrize("source", [NATIVE, pytest.param(["-e", "instructions"], marks=pytest.mark.simulator)])
def test_a_timeout_ends_the_program_and_reports(run, source):
    result = run(*source, "--timeout", "300", "--json", "sleep", "600")
    assert json.loads(result.stdout)["elapsed_seconds"] >= 0.3 and "ended at the timeout" in result.stderr


@pytest.mark.needs("perf")
@pytest.mark.parametrize("detail", ["-d", "-dd", "-ddd"])
def test_detail_adds_perfs_events(run, detail):
    theirs = [line.split(",")[2].removesuffix(":u") for line in perf_lines("-x,", detail, "-e", "cs", "true")]
    if any("/" in name for name in theirs):
        pytest.skip("perf names a hybrid processor's events by PMU")
    ours = list(json.loads(run(*NATIVE, detail, "-e", "task-clock", "--json", "true").stdout)["events"])
    assert [name for name in ours if name in theirs] == theirs[1:] and len(ours) >= len(theirs)


@pytest.mark.simulator
def test_detail_in_a_simulation(run):
    events = json.loads(run("-d", "-d", "-d", "-e", "instructions", "--json", "true").stdout)["events"]
    assert events["iTLB-load-misses"]["source"] == "simulated" and events["L1-dcache-prefetches"]["value"] is None


@pytest.mark.needs("perf")
@pytest.mark.parametrize("options", [[], ["-r2"], ["-I", "1000"]])
def test_json_lines_have_perfs_keys_and_types(run, options):
    words = ["-j", *options, "-e", "task-clock,page-faults", "sleep", "0.01"]
    theirs = [json.loads(line) for line in perf_lines(*words) if line.startswith('{"') and "event" in line]
    ours = [json.loads(line) for line in run(*NATIVE, *words).stdout.splitlines()]
    assert [line["unit"] for line in ours] == [line["unit"] for line in theirs] == ["msec", ""]
    for key, value in theirs[0].items():
        assert type(ours[0][key]) is type(value) or key.startswith("metric"), key
    assert ours[1]["counter-value"].endswith(".000000") and ours[1]["source"] == "measured"


@pytest.mark.simulator
def test_append_and_plain_numbers(misscope, compile_program, tmp_path):
    text = ".globl _start\n_start: mov $5000, %ecx\n1: dec %ecx\njnz 1b\nmov $60, %eax\nxor %edi, %edi\nsyscall\n"
    program = compile_program("loop.s", text=text)
    for style in [], ["--no-big-num"]:
        assert misscope("stat", "--append", "-o", tmp_path / "log", *style, "-e", "instructions", program).returncode == 0
    numbers = [line.split()[0] for line in (tmp_path / "log").read_text().splitlines() if line.endswith("instructions")]
    assert numbers == ["10,004", "10004"]


# Each loop is limited by one thing: the core's width, a coin's toss, more code than any cache, or a chain.
LOOPS = {
    "retiring": ".rept 20\nadd $1, %rax\nadd $1, %rbx\nadd $1, %rdx\nnop\nnop\nnop\n.endr",
    "bad_speculation": "imul $1103515245, %eax\nadd $12345, %eax\nbt $30, %eax\njc 2f\nnop\n2:",
    "frontend_bound": "sub $999, %ecx\n.rept 20000\njmp 2f\n.skip 126\n2:\n.endr",
    "backend_bound": ".rept 10\nimul %rax, %rax\n.endr",
}


@pytest.mark.simulator
@pytest.mark.parametrize("limit", LOOPS)
def test_topdown_from_the_estimate_names_what_limits_a_loop(run, compile_program, limit):
    text = f".globl _start\n_start: mov $200000, %ecx\n1: {LOOPS[limit]}\ndec %ecx\njnz 1b\n"
    program = compile_program("loop.s", text=text + "mov $60, %eax\nxor %edi, %edi\nsyscall\n")
    [shares] = json.loads(run("--topdown", "--cpu-model", "generic", "--json", program).stdout)["topdown"]
    assert shares.pop("source") == "estimated" and shares.pop("core_kind") is None
    assert sum(shares.values()) == pytest.approx(1) and shares[limit] > 0.5, shares


@pytest.mark.simulator
def test_topdown_is_in_every_format(run):
    assert "bad speculation" in run("--topdown", "true").stdout
    assert run("--topdown", "-x,", "true").stdout.splitlines()[-1].split(",")[6] == "% backend bound (estimated)"
    assert json.loads(run("--topdown", "-j", "true").stdout.splitlines()[-1])["metric-unit"] == "% backend bound"
