"""Short names on all the functions of the C++ library, and under a fuzzer."""

import json
import re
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


@pytest.mark.simulator
@pytest.mark.slow
def test_static_functions_of_one_name_are_told_apart(misscope, tmp_path):
    for folder, name, nops in ("x", "a", 3000), ("x", "b", 2000), ("y", "b", 1000):
        (tmp_path / folder).mkdir(exist_ok=True)
        (tmp_path / folder / f"{name}.c").write_text(
            f'static void __attribute__((constructor)) helper(void) {{ asm(".rept {nops}; nop; .endr"); }}\n'
            "int __attribute__((weak)) main(void) {}"
        )
    subprocess.run(["gcc", "-g", "x/a.c", "x/b.c", "y/b.c"], cwd=tmp_path, check=True)
    assert misscope("record", "-e", "instructions", "./a.out", cwd=tmp_path).returncode == 0

    def shown(*options):
        return re.findall(r"\[\.\] (helper.*)", misscope("report", *options, cwd=tmp_path).stdout)

    table = subprocess.check_output(["nm", "-n", "a.out"], cwd=tmp_path, text=True)
    _, second, third = (int(address, 16) for address in re.findall(r"(\w+) t helper", table))
    names = ["helper@a.c", f"helper@{second:#x}", f"helper@{third:#x}"]
    assert shown() == shown("--full-names") == shown("-S", "helper") == names
    for name in names:
        assert shown("-S", name) == [name]
        assert re.findall("^helper.*", misscope("annotate", name, cwd=tmp_path).stdout, re.M) == [name]


def test_symbols_are_chosen_as_annotate_finds_them(misscope, tmp_path):
    names = {"scan": "ns::Lexer<int>::scan(char)", "parse": "JS:parse /app.js:1:2", "List.add": "java.util.List.add(int)"}
    profile = tmp_path / "callgrind.out"
    profile.write_text("events: Ir\n" + "".join(f"fn={name}\n1 1\n" for name in names.values()))
    for typed, name in names.items():
        rows = json.loads(misscope("report", "-i", profile, "--json", "-S", typed).stdout)["rows"]
        assert [row["symbol"] for row in rows] == [name]


@pytest.mark.slow
def test_fuzzing(root, tmp_path):
    require_programs("clang")
    seeds = library_functions()[::100] + ["<a::B<T> as c::D>::f::{{closure}}\na::<impl C for [u8]>::g::<u8>"]
    fuzz(root, tmp_path, "short_name", [seed.encode() for seed in seeds])
