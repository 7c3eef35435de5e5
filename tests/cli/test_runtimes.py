"""Code in memory that has no file: what runtimes compile, and what a program copies of its own."""

import re
import shutil
import struct
import subprocess
from pathlib import Path

import pytest
from fuzzing import fuzz
from recording import Recording, record  # noqa: F401
from sampling import can_sample, sampled  # noqa: F401
from source_lines import output_of, recorded_chains

pytestmark = pytest.mark.simulator

INSTRUCTIONS = ["-e", "instructions"]
COUNT, OTHER, CALLER = "JS:count /app.js:9:1", "JS:other /app.js:19:1", "JS:caller /app.js:1:1"


@pytest.fixture
def sample(sampled, misscope):
    def run(*program, options=(), **run_options):
        path, _ = sampled("-e", "cpu-clock:u", *options, "--", *program, **run_options)
        return Recording(misscope, path, None)

    return run


@pytest.fixture(params=["simulated", "sampled"])
def either(request):
    """Records with one count source. `rounds` scales a program's work to suit it."""
    if request.param == "sampled":
        run = request.getfixturevalue("sample")
        run.rounds = 10
        return run

    def simulate(*program, options=(), **run_options):
        return request.getfixturevalue("record")(*program, options=[*INSTRUCTIONS, *options], **run_options)

    simulate.rounds = 1
    return simulate


def warnings_of(profile):
    return " ".join(profile.view("report")["warnings"])


def calls_of(profile):
    return set(
        profile.query(
            "SELECT caller.name, callee.name FROM paths p JOIN paths above ON p.parent = above.id "
            "JOIN functions callee ON p.function = callee.id JOIN functions caller ON above.function = caller.id"
        )
    )


@pytest.mark.parametrize("shifted", [[], ["shifted"]])
def test_versions_are_one_function_with_lines(record, compile_program, tmp_path, shifted):
    program = compile_program("tests/cli/programs/small_jit.c")
    profile = record(program, 1000, *shifted, options=["-g", *INSTRUCTIONS], cwd=tmp_path)
    rows = [(row["symbol"], row["self"], row["children"]) for row in profile.rows("-d", "[JIT]")]
    assert rows == [(COUNT, 5 * 2001, 5 * 2001), (OTHER, 2001, 2001), (CALLER, 6 * 6, 6 * 2007)]
    assert profile.paths_to(COUNT) == {f"main {CALLER} {COUNT}": 5}
    lines = {row["line"]: row["self"] for row in profile.rows("-d", "[JIT]", "--sort", "line") if row["file"] == "/app.js"}
    assert lines == {2: 12, 3: 24, 10: 5000, 11: 5005, 20: 1000, 21: 1001}
    assert [each["symbol"] for each in profile.view("annotate", "count")["functions"]] == [COUNT]
    assert len(list(tmp_path.glob("jit-*.dump"))) == 1  # it was not written for --jit


def test_samples_keep_the_name_of_code_that_was_replaced(sample, compile_program, tmp_path):
    profile = sample(compile_program("tests/cli/programs/small_jit.c"), 40_000_000, options=["--jit"], cwd=tmp_path)
    rows = profile.by_symbol()
    assert rows[COUNT]["self"] > 2.5 * rows[OTHER]["self"] > 0  # 5 to 1, where the last names would give 2 to 1
    listing = profile.view("annotate", "other")["functions"][0]
    assert [row["text"].split()[0] for row in listing["instructions"]] == ["dec", "jg", "ret"]
    assert not list(tmp_path.glob("jit-*"))


def test_jit_needs_every_child_to_be_followed(misscope):
    result = misscope("record", "--jit", "--no-inherit", "-o", "/dev/null", "true")
    assert result.returncode != 0 and "--jit is for a command and all its children" in result.stderr


@pytest.mark.parametrize("how", ["remap", pytest.param("memfd", marks=pytest.mark.slow)])
def test_copied_code_keeps_its_names(either, compile_program, how):
    profile = either(compile_program("tests/cli/programs/copied_text.c"), how, 1_000_000 * either.rounds**2)
    assert (profile.rows()[0]["symbol"], profile.rows()[0]["dso"]) == ("churn", "copied_text")


def test_other_code_in_its_place_does_not(record, compile_program):
    profile = record(compile_program("tests/cli/programs/copied_text.c"), "new", 1_000_000, options=INSTRUCTIONS)
    assert profile.rows()[0]["symbol"] == "[JIT]"
    assert re.match(r"9\d% of instructions are in code that .* has no names.*/tmp/perf-PID.map", warnings_of(profile))


@pytest.mark.slow
def test_copied_code_of_a_running_process(sample, compile_program):
    words = [compile_program("tests/cli/programs/copied_text.c"), "remap", "2000000000", "announce"]
    with subprocess.Popen(words, stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        profile = sample("sleep", 0.2, options=["-p", process.pid])
        process.kill()
    assert profile.rows()[0]["symbol"] == "churn"


def assert_left_nothing(profile, folder, *kept):
    assert {path.name for path in folder.iterdir() if path.suffix != ".prof"} == set(kept)
    for (pid,) in profile.query("SELECT DISTINCT pid FROM threads"):
        assert not Path(f"/tmp/perf-{pid}.map").exists() and not Path(f"/tmp/jit-{pid}.dump").exists()


SCRIPT = """function churn(n) {
    let sum = 1;
    for (let i = 0; i < n; i++)
        sum = (Math.imul(sum, 31) + (i ^ (sum >>> 3))) | 0;
    return sum;
}
function drive(rounds) { while (rounds--) [20000].forEach(churn); }
drive(+process.argv[2]);
"""


@pytest.mark.slow
@pytest.mark.needs("node")
def test_node(either, tmp_path):
    (tmp_path / "hot.js").write_text(SCRIPT)
    words = ["node", "--no-turbo-inlining", "hot.js", 1000 * either.rounds]
    profile = either(*words, options=["--jit"], cwd=tmp_path)
    (churn,) = [row["symbol"] for row in profile.rows() if "churn" in row["symbol"]]
    assert churn == f"JS:churn {tmp_path}/hot.js:1:15"
    hottest = next(row for row in profile.rows("--sort", "line") if row["symbol"] == churn and row.get("line"))
    assert (hottest["file"], hottest["line"] in (3, 4)) == (str(tmp_path / "hot.js"), True)
    assert profile.by_symbol()[f"JS:drive {tmp_path}/hot.js:7:15"]["children"] > profile.by_symbol()[churn]["self"] / 2
    assert warnings_of(profile) == ""
    assert_left_nothing(profile, tmp_path, "hot.js")


@pytest.mark.slow
@pytest.mark.needs("node")
def test_plain_node_is_told_its_flag(sample, tmp_path):
    (tmp_path / "hot.js").write_text(SCRIPT)
    assert "record with --jit, or run node with --perf-basic-prof" in warnings_of(sample("node", "hot.js", 3000, cwd=tmp_path))


CLASS = """public class Hot {
    static int mix(int x) { return x * 0x9e3779b1 ^ x >>> 7; }
    static int churn(int n, String[] unused) {
        int sum = 1;
        for (int i = 0; i < n; i++) sum = mix(sum + i);
        return sum;
    }
    static int drive() { return churn(1000, null) ^ churn(999, null); }
    public static void main(String[] words) {
        for (int i = Integer.parseInt(words[0]); i > 0; i--) drive();
    }
}
"""


@pytest.mark.slow
@pytest.mark.needs("java", "javac")
def test_java(either, tmp_path):
    (tmp_path / "Hot.java").write_text(CLASS)
    output_of("javac", "Hot.java", cwd=tmp_path)
    flags = ["-XX:+UseSerialGC", "-Xbatch", "-XX:CompileCommand=dontinline,Hot::churn", "-XX:CompileCommand=dontinline,Hot::drive"]
    profile = either("java", *flags, "Hot", 8000 * either.rounds, options=["--jit"], cwd=tmp_path)
    churn = "Hot.churn(int, java.lang.String[])"
    assert [row["symbol"] for row in profile.rows() if "churn" in row["symbol"]] == [churn]
    assert ("Hot.drive()", churn) in calls_of(profile)
    assert not [call for call in calls_of(profile) if "I2C" in call[0] and call[1].startswith("Hot.")]
    assert [("Hot.mix(int)", "Hot.java", 2), (churn, "Hot.java", 5)] in recorded_chains(profile, "[JIT]").values()
    assert warnings_of(profile) == ""
    assert_left_nothing(profile, tmp_path, "Hot.java", "Hot.class")


FORKING = """import os, sys
def churn(n):
    for i in range(n): pass
def in_parent(): churn(int(sys.argv[1]))
def in_child(): churn(int(sys.argv[1]))
if os.fork(): in_parent(); os.wait()
else: in_child()
"""


def python_among(minors):
    for path in filter(None, (shutil.which(f"python3.{minor}") for minor in minors)):
        if subprocess.run([path, "-S", "-c", ""], capture_output=True).returncode == 0:
            return path
    pytest.skip(f"no python3.{minors[0]} to python3.{minors[-1]} is on PATH")


@pytest.mark.slow
def test_python(either, tmp_path):
    (tmp_path / "hot.py").write_text(FORKING)
    profile = either(python_among(range(12, 20)), "-S", "hot.py", 200_000 * either.rounds, options=["--jit"], cwd=tmp_path)
    rows = {name.split(":")[2]: row for name, row in profile.by_symbol().items() if name.endswith("/hot.py")}
    both = rows["in_parent"]["children"] + rows["in_child"]["children"]
    assert rows["churn"]["children"] == pytest.approx(both, rel=0.05) and rows["in_child"]["children"] > both / 5
    assert warnings_of(profile) == ""
    assert "report --children -S 'py::*'" in profile.misscope("report", "-i", profile.path).stdout
    assert_left_nothing(profile, tmp_path, "hot.py")


@pytest.mark.slow
@pytest.mark.parametrize("minors, advice", [(range(6, 12), "only from 3.12 on"), (range(12, 20), "record with --jit")])
def test_plain_python_is_told_what_is_possible(sample, minors, advice):
    assert advice in warnings_of(sample(python_among(minors), "-S", "-c", "for i in range(2000000): pass"))


@pytest.mark.slow
@pytest.mark.needs("clang")
def test_fuzz(root, compile_program, tmp_path):
    output_of(compile_program("tests/cli/programs/small_jit.c"), 1, cwd=tmp_path)
    plain = next(tmp_path.glob("jit-*.dump")).read_bytes()

    def with_header(kind, body):
        return struct.pack("<IIQ", kind, 16 + len(body), 0) + body

    frames = struct.pack("<QII", 64, 1, 1) + b"A.b()\0A.java\0" + struct.pack("<6I", 4, 2, 0, 1, 0, 2)
    inlined = with_header(0x6D697373, frames) + with_header(0, struct.pack("<5Q", 0, 64, 64, 8, 0) + b"A.b()\0")
    fuzz(root, tmp_path, "jit_dump", [plain, plain[:40] + inlined + with_header(1, struct.pack("<6Q", 0, 0, 64, 128, 8, 0))])
