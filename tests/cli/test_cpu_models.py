"""CPU models by name, from files and through --set, as `misscope models` prints them."""

import configparser
import os

import pytest


@pytest.fixture
def model(misscope):
    def load(*arguments, **options):
        result = misscope("models", *arguments, **options)
        assert result.returncode == 0, result.stderr
        parser = configparser.ConfigParser()
        parser.read_string(result.stdout)
        return {f"{name}.{key}": value for name in parser for key, value in parser[name].items()}

    return load


@pytest.mark.parametrize(
    "name, published",
    [
        ("generic", "64 2048 32K 8 1M 16"),
        ("skylake", "64 1536 32K 8 1M 16"),
        ("ice-lake", "64 2048 48K 12 1280K 20"),
        ("sapphire-rapids", "96 2048 48K 12 2M 16"),
        ("granite-rapids", "96 2048 48K 12 2M 16"),
        ("zen1", "64 1536 32K 8 512K 8"),
        ("zen2", "64 2048 32K 8 512K 8"),
        ("zen3", "64 2048 32K 8 512K 8"),
        ("zen4", "72 3072 32K 8 1M 8"),
        ("zen5", "96 4096 48K 12 1M 16"),
        ("neoverse-n1", "48 1280 64K 4 1M 8"),
        ("cachegrind", "none none 32K 8 none -"),
    ],
)
def test_built_in_models_and_their_copies(misscope, model, tmp_path, name, published):
    keys = "dtlb.entries l2tlb.entries l1d.size l1d.ways l2.size l2.ways".split()
    built_in = model(name)
    assert [built_in.get(key, "-") for key in keys] == published.split()
    (tmp_path / "copy").write_text(misscope("models", name).stdout)
    assert model(tmp_path / "copy") == built_in


@pytest.mark.parametrize(
    "text",
    [
        "base = zen3\n[l1d]\nsize = 64K\n",
        "\ufeff; mine\r\n[CPU]\r\nBase=Zen3\r\n\r\n  [L1D]  \r\n\tSize = 64 KiB  # doubled\r\n",
        "l1d.size = 65536\nbase = zen3",
        'base =\u00a0"zen3"\rname =\rl1d.size = "64K"\r',
        "base = parent.ini\n",
    ],
)
def test_a_file_as_people_write_it(model, tmp_path, text):
    (tmp_path / "parent.ini").write_text("base = zen3\nl1d.size = 0.0625M\n")
    (tmp_path / "mine.ini").write_bytes(text.encode())
    changed = {"l1d.size": "64K", "cpu.name": str(tmp_path / "mine.ini")}
    assert model(tmp_path / "mine.ini") == model("zen3") | changed


def test_a_resized_table_keeps_a_possible_shape(model):
    changed = model("zen5", "--set", "l1d.size=64K,dtlb.entries=128", "--set", "page.size=2M")
    assert changed["cpu.name"] == "zen5 with l1d.size=64K,dtlb.entries=128,page.size=2M,l1d.ways=8"
    assert (changed["l1d.ways"], changed["dtlb.ways"], changed["page.size"]) == ("8", "full", "2M")


def test_a_saved_host_wins(model, tmp_path):
    (tmp_path / "misscope").mkdir()
    (tmp_path / "misscope/host.ini").write_text("l2tlb.entries = 512\n")
    saved = model("host", env=os.environ | {"XDG_CONFIG_HOME": str(tmp_path)})
    assert saved["l2tlb.entries"] == "512"


@pytest.mark.parametrize(
    "change",
    """l1d.size=0 l1d.size=1000 l1d.size=2M l1d.size=-32K l1d.size=big l1d.size= llc.size=99G
    l1d.ways=7 l1d.ways=0 llc.ways=full l2tlb.entries=1001 l2tlb.entries=2.000 dtlb.entries=0
    page.size=3K page.size=12K line.size=0 line.size=48 predictor.kind=psychic cpu.clock=3
    predictor.history2=4 predictor.tagged_entries=1000 predictor.return_stack=0 l1d.size
    cost.instruction=0.001 cost.l1_miss=1e99 l1d.size=8K,l1d.size=16K""".split(),
)
def test_an_impossible_model_names_the_key(misscope, change):
    result = misscope("stat", "--cpu-model", "generic", "--set", change, "echo", "ran")
    assert (result.returncode, result.stdout) == (2, "")
    assert change.split("=")[0] in result.stderr


@pytest.mark.parametrize(
    "content, message",
    [
        (b"[l1d]\nszie = 64K\n", "did you mean 'l1d.size'"),
        (b"[l1d]\nsize = 64K\nsize = 32K\n", "l1d.size is given twice"),
        (b"[l1d]\nsize 64K\n", "line 2: expected KEY = VALUE"),
        (b"base = icelake\n", "did you mean 'ice-lake'"),
        (b"base = zen3\nBASE = zen4\n", "cpu.base is given twice"),
        (b"base = mine.ini\n", "its own base"),
        (b"", "no keys"),
        ("base = zen3".encode("utf-16"), "UTF-8"),
        pytest.param(b"#" * 70000, "larger than 64K", id="huge"),
    ],
)
def test_a_bad_file_says_why(misscope, tmp_path, content, message):
    (tmp_path / "mine.ini").write_bytes(content)
    result = misscope("models", tmp_path / "mine.ini")
    assert result.returncode == 2
    assert message in result.stderr and "mine.ini" in result.stderr
