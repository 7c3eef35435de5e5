"""The check that code depends on other code in one direction only."""

import pytest
from check_includes import faults


@pytest.fixture
def faults_of(tmp_path):
    def check(files):
        for name, text in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(text)
        return list(faults(tmp_path))

    return check


@pytest.mark.parametrize(
    "file, header, allowed",
    [
        ("cli/a.c", "model/event.h", True),
        ("base/a.c", "sys/types.h", True),
        ("model/a.c", "cli/command.h", False),
        ("model/a.c", "../cli/command.h", False),
        ("samples/a.c", "format/perf/stream.h", False),
        # Subfolders that stand for separate things
        ("model/timing/a.c", "model/cache/lru.h", True),
        ("model/cache/x86_64/a.c", "model/timing/units.h", False),
        ("model/a.c", "model/cache/lru.h", False),
        ("model/core.c", "model/cache/lru.h", True),
        ("model/cache/a.c", "model/core.h", False),
        ("format/perf/a.c", "format/spe/samples.h", True),
        ("format/spe/a.c", "format/perf/stream.h", False),
        ("format/perf/a.c", "format/reader.h", False),
        ("view/tui/a.c", "view/text/grid.h", True),
        ("view/common/a.c", "view/text/grid.h", False),
        ("collect/new_tool/a.c", "collect/common/collector.h", True),
        ("collect/objects/a.c", "collect/attribution/attribution.h", True),
        ("collect/attribution/a.c", "collect/objects/layout.h", False),
        ("collect/heap/a.c", "collect/attribution/attribution.h", False),
        ("collect/new_tool/a.c", "collect/heap/findings.h", False),
        ("collect/heap/a.c", "collect/new_tool/a.h", False),
        ("collect/pmu/vendor/a.c", "collect/pmu/event.h", True),
        ("collect/table.c", "collect/heap/findings.h", True),
        ("recorder/core/a.c", "recorder/linux/sys.h", True),
        ("recorder/linux/a.c", "recorder/tools/heap/protocol.h", False),
        ("recorder/tools/heap/x86_64/a.c", "recorder/tools/heap/blocks.h", True),
        ("recorder/tools/objects/a.c", "recorder/tools/common/unwind.h", True),
        ("recorder/tools/objects/a.c", "recorder/tools/heap/blocks.h", False),
        ("recorder/tools/common/a.c", "recorder/tools/heap/blocks.h", False),
        ("recorder/core/a.c", "recorder/arch.h", True),
        ("recorder/core/a.c", "recorder/arch/x86_64/context.h", False),
        ("recorder/tools/heap/x86_64/a.c", "recorder/arch/x86_64/context.h", True),
        # What the recorder and the host share
        ("recorder/core/a.c", "trace/branch.h", True),
        ("recorder/core/a.c", "isa/x86_64/assembler.h", True),
        ("recorder/core/a.c", "base/debug_topics.h", True),
        ("recorder/core/a.c", "base/debug.h", False),
        ("recorder/core/a.c", "isa/disassembler.h", False),
        ("collect/heap/a.c", "recorder/tools/heap/protocol.h", True),
        ("collect/heap/a.c", "recorder/tools/heap/blocks.h", False),
        ("engine/a.c", "recorder/tool.h", False),
        ("recorder/tools/heap/protocol.h", "recorder/core/thread.h", False),
        # Folders that have no place in the order
        ("unknown/a.c", "base/error.h", False),
        ("view/unknown/a.c", "base/error.h", False),
    ],
)
def test_includes(faults_of, file, header, allowed):
    assert len(faults_of({file: f'#include "{header}"\n'})) == (0 if allowed else 1)


def function(name, body="", kind=""):
    return f"{kind}int\n{name}(int (*first)(void),\n    int second) {{\n    {body}\n}}\n"


@pytest.mark.parametrize(
    "files, modules",
    [
        ({"a.c": function("a", "b();"), "b.c": function("b")}, ""),
        ({"a.c": function("a", "b();"), "b.c": function("b", "a();")}, "ab"),
        ({"a.c": function("a", "b();"), "b.c": function("b", "c();"), "c.c": function("c", "a();"), "d.c": function("d", "a();")}, "abc"),
        ({"a.c": function("a", "sort(b);"), "b.c": function("b", "a();")}, "ab"),
        ({"a.c": function("a", "b();"), "b.h": function("b", "a();", "static inline ")}, "ab"),
        # None of these is a call of a().
        ({"a.c": function("a", "b();"), "b.c": function("b", 'puts("a()"); x.a(); x->a(); // a()')}, ""),
        ({"a.c": function("a", "b();"), "b.c": function("b"), "b.h": "int a(void);\n"}, ""),
        ({"a.c": function("a", "b();"), "b.c": function("a", kind="static ") + function("b", "a();")}, ""),
    ],
)
def test_circles(faults_of, files, modules):
    found = faults_of({f"tune/{name}": text for name, text in files.items()})
    assert len(found) == bool(modules)
    assert "".join(name for name in "abcd" if found and f"tune/{name} calls" in found[0]) == modules


def test_a_circle_is_allowed_only_among_the_modules_that_its_exception_names(faults_of):
    circle = {"recorder/tools/heap/blocks.c": function("a", "b();"), "recorder/tools/heap/marks.c": function("b", "a();")}
    assert not faults_of(circle)
    assert faults_of({"recorder/tools/heap/blocks.c": function("c", "d();"), "recorder/tools/heap/other.c": function("d", "c();")})
