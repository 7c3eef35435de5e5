"""misscope-valgrind against Valgrind, with the same command lines."""

from measure import Bench, Row, Tool, faster_than, valgrind
from suite import main_suite


def compare(bench: Bench, peer: Tool) -> None:
    ours = Tool("misscope", (str(bench.misscope_path.with_name("misscope-valgrind")), *peer.words[1:]))
    faster_than(bench, bench.chosen(main_suite(bench.folder)), ours, peer, 5)


def as_cachegrind(bench: Bench) -> None:
    compare(bench, valgrind("cachegrind"))


def as_callgrind(bench: Bench) -> None:
    compare(bench, valgrind("callgrind"))


ROWS = [
    Row("as-cachegrind", "misscope-valgrind --tool=cachegrind", as_cachegrind),
    Row("as-callgrind", "misscope-valgrind --tool=callgrind", as_callgrind),
]
