"""`probe` as a user runs it. What it finds depends on timing, so tests/unit/test_probe.c checks that."""

import json
import os
import platform
import re

import pytest
from web_browser import RIGHT, browser, chromium  # noqa: F401

BRIEFLY = ("--seconds", "0.01")


@pytest.fixture
def host_file(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path))
    (tmp_path / "misscope").mkdir()
    path = tmp_path / "misscope" / "host.ini"
    path.write_text("base = generic\n")
    return path


def probe_json(misscope, *arguments):
    result = misscope("probe", *arguments, "--json", *BRIEFLY)
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout)


@pytest.mark.simulator
def test_stride_table(misscope, host_file):
    found = probe_json(misscope, "tlb")
    strides = [2**power for power in range(11)]
    assert found["schema"] == 1 and set(found["curves"]) == {"tlb", "tlb_control"}
    assert [(row["stride"], row["bytes"], row["pages"]) for row in found["rows"]] == [(D, 32768 * D, 8 * D) for D in strides]
    for row in found["rows"]:
        # Each page misses once in a pass, if there are too many for generic's 64 and 2048 entries.
        for name, entries in (("l1_tlb_misses", 64), ("page_walks", 2048)):
            expected = row["pages"] / 8192 if row["pages"] > entries else 0
            assert row[name] == dict(value=pytest.approx(expected, abs=0.001), source="simulated")
        assert row["ipc"]["source"] == "estimated"
        assert row["relative"] == pytest.approx(row["increments_per_s"] / found["rows"][0]["increments_per_s"], rel=1e-4)
    figures = [found["figures"][f"l{level}_tlb_pages"] for level in (1, 2)]
    assert [figure["model"] for figure in figures] == [64, 2048]
    assert found["knees"] == [
        dict(level=level, pages=figure["value"], noisy=figure["noisy"]) for level, figure in enumerate(figures, 1) if figure["value"]
    ]


@pytest.mark.skipif(os.sysconf("SC_PAGESIZE") != 4096, reason="pages are not 4K")
@pytest.mark.parametrize("stride, pages", [(1, 8), (3, 24), (1500, 8192)])
def test_one_stride(misscope, stride, pages):
    found = probe_json(misscope, "tlb", stride)
    assert [(row["stride"], row["pages"]) for row in found["rows"]] == [(stride, pages)]
    assert found["knees"] == [] and list(found["figures"]) == ["clock"]


@pytest.mark.simulator
def test_a_model_without_tlbs_gives_no_misses(misscope, host_file):
    host_file.write_text("base = cachegrind\n")
    assert probe_json(misscope, "tlb", 16)["rows"][0]["page_walks"] == dict(value=None, source=None)


def test_counters_give_counts_or_a_reason(misscope):
    found = probe_json(misscope, "tlb", 2, "--source", "hardware")
    source = found["rows"][0]["ipc"]["source"]
    assert source is None if "counts_absent" in found else source in ("measured", "scaled")


def test_save_changes_only_what_it_says(misscope, host_file):
    host_file.write_text("base = generic\nl1i.size = 64K\n")
    before = misscope("models", "host").stdout
    result = misscope("probe", "branch", "--save", "--json", *BRIEFLY)
    saved = json.loads(result.stdout)["saved"]
    assert result.returncode == (0 if saved else 125)
    assert all(re.search("clock|branch|btb|predictor", key) for key in saved)
    after = misscope("models", "host").stdout
    host_file.write_text(before)
    expected = misscope("models", "host", "--set", ",".join(map("=".join, saved.items()))).stdout
    assert [line for line in after.splitlines() if "name=" not in line] == [line for line in expected.splitlines() if "name=" not in line]
    assert os.listdir(host_file.parent) == ["host.ini"]


@pytest.mark.parametrize(
    "part, key, unit",
    [
        ("core", "latency.float_add", "cycles"),
        ("kernel", "kernel.fault", "cycles"),
        pytest.param("cache", "core.miss_buffers", "entries", marks=pytest.mark.slow),
    ],
)
def test_every_loop_runs(misscope, host_file, part, key, unit):
    keys = probe_json(misscope, part)["keys"]
    assert keys[key]["unit"] == unit and keys[key]["source"] == "measured" and keys[key]["value"] > 0
    may_be_absent = {"core.op_cache", "core.scheduler", "core.window", "core.stores", "latency.masked_fault"}
    if platform.machine() != "x86_64":
        may_be_absent.add("kernel.process")
    assert {name for name, found in keys.items() if found["value"] is None} <= may_be_absent


@pytest.mark.slow
@pytest.mark.parametrize("sizes", ["l1d.size = 64\nl1d.ways = 1\nbtb.entries = 1\nbtb.ways = 1", "l1d.size = 1M\nl1d.ways = 1\nl2.size = 1G"])
def test_the_loops_run_under_an_unlikely_host_model(misscope, host_file, sizes):
    host_file.write_text(sizes)
    assert probe_json(misscope, "cache")["keys"]["interval.same_set_load"]["value"] > 0
    assert probe_json(misscope, "branch")["keys"]


def test_one_cpu_cannot_time_a_lines_journey(misscope, host_file):
    one_cpu = {min(os.sched_getaffinity(0))}
    result = misscope("probe", "threads", *BRIEFLY, preexec_fn=lambda: os.sched_setaffinity(0, one_cpu))
    assert result.returncode == 0 and "need a second core" in " ".join(result.stdout.split())
    assert result.stdout.count("it cannot be timed here") == 3


def test_the_loops_of_two_threads_end_however_busy_the_machine_is(misscope, host_file):
    keys = probe_json(misscope, "threads")["keys"]
    assert set(keys) == {"coherence.transfer", "coherence.hold", "coherence.locked_hold"}
    assert all(key["value"] is None or key["value"] >= 1 for key in keys.values())


def test_without_a_temporary_folder_the_other_keys_are_timed(misscope, host_file, tmp_path, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(tmp_path / "absent"))
    keys = probe_json(misscope, "kernel")["keys"]
    assert [keys[f"kernel.{name}"]["value"] for name in ("file_call", "copy", "file_page")] == [None] * 3
    assert keys["latency.syscall"]["value"] > 0


@pytest.mark.parametrize(
    "arguments, message",
    [
        (["tbl"], "name tlb, cache, branch, core, kernel or threads"),
        (["tlb", "0"], "from 1 to 65536"),
        (["tlb", "65537"], "from 1 to 65536"),
        (["tlb", "4", "8"], "no argument such as '8'"),
        (["cache", "4"], "no argument such as '4'"),
        (["tlb", "4", "--save"], "nothing to --save"),
        (["--seconds", "nan"], "above 0"),
        (["--seconds", "1m"], "above 0"),
        (["--source", "guess"], "unknown --source"),
        (["--html", "absent/page.html"], "absent"),
    ],
)
def test_refusals(misscope, tmp_path, arguments, message):
    result = misscope("probe", *arguments, cwd=tmp_path)
    assert (result.returncode, result.stdout) == (2, "") and message in result.stderr


def test_a_broken_host_model_is_left_alone(misscope, host_file):
    host_file.write_text("l1d.size = big\n")
    result = misscope("probe", "--save")
    assert result.returncode == 2 and "l1d.size" in result.stderr and host_file.read_text() == "l1d.size = big\n"


@pytest.mark.slow
def test_page_shows_what_the_terminal_does(misscope, browser, tmp_path):  # noqa: F811
    page = tmp_path / "probe.html"
    result = misscope("probe", "--html", page, *BRIEFLY)
    assert result.returncode == 0 and result.stdout.count("└") == 3 and "\033" not in result.stdout
    printed = [line.replace("←", "").split() for line in result.stdout.splitlines()]
    for scheme, width in (("light", 1400), ("dark", 400)):
        browser.open(page, scheme=scheme, width=width)
        browser.wait()
        rows = browser.cells("tbody tr")
        keys = sum(bool(words) and re.fullmatch(r"[a-z]+\.\w+", words[0]) is not None for words in printed)
        assert keys > 20 and len(rows) == 11 + 4 + 7 + 2 + keys and all(" ".join(row).split() in printed for row in rows)
        assert len(browser.each(".chart polyline", "e.points.length")) == 4
        assert len(browser.texts(".marker")) == result.stdout.count("↑")
        assert browser.script("return document.documentElement.scrollWidth") <= width
    browser.touch(".chart svg", 0.02)
    smallest = browser.text(":focus-within > figcaption .readout")
    browser.press(RIGHT)
    assert re.match(r"\d+K?: ", smallest) and browser.text(":focus-within > figcaption .readout") not in ("", smallest)
