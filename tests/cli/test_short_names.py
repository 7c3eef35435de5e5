"""Short names on all the functions of the C++ library, and under a fuzzer."""

import subprocess

import pytest
from conftest import require_programs
from fuzzing import fuzz


def library_functions():
    library = subprocess.check_output(["g++", "-print-file-name=libstdc++.so"], text=True).strip()
    table = subprocess.check_output(["nm", "-DC", "--defined-only", "--without-symbol-versions", library], text=True)
    symbols = (line.split(" ", 2) for line in table.splitlines())
    return sorted({name for _, kind, name in symbols if kind in "TW" and "(" in name})


def test_the_functions_of_a_library_get_short_and_distinct_names(misscope, tmp_path):
    names = library_functions()
    profile = tmp_path / "callgrind.out"
    profile.write_text("events: Ir\n" + "".join(f"fn={name}\n1 {cost}\n" for cost, name in enumerate(names, 1)))
    rows = misscope("report", "-i", profile).stdout.splitlines()
    shown = [row.split("[.] ", 1)[1] for row in reversed(rows) if "[.] " in row]
    assert len(set(shown)) == len(names) > 3000
    assert sum(map(len, shown)) < sum(map(len, names)) / 2
    assert not [name for name in shown if "__cxx11" in name or "std::allocator<char> >" in name]
    for index in range(0, len(names), 1000):
        assert names[index] in misscope("annotate", "-i", profile, shown[index]).stdout


@pytest.mark.slow
def test_fuzzing(root, tmp_path):
    require_programs("clang")
    seeds = library_functions()[::100] + ["<a::B<T> as c::D>::f::{{closure}}\na::<impl C for [u8]>::g::<u8>"]
    fuzz(root, tmp_path, "short_name", [seed.encode() for seed in seeds])
