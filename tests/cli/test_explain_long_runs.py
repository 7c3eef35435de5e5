"""In a long run, `explain` follows call paths in a sample of the batches."""

import re

import pytest
from explaining import explain  # noqa: F401

pytestmark = pytest.mark.simulator

# Each line calls the same function of libc, the second three times as often as the first.
SOURCE = """
#include <stdlib.h>
volatile long sink;
const char *volatile text = "1234567";
int main(int argc, char **argv) {
    for (long round = atol(argv[1]); round > 0; round--) {
        for (int i = 0; i < 100; i++) sink = strtol(text, NULL, 10);
        for (int i = 0; i < 300; i++) sink = strtol(text, NULL, 10);
    }
}
"""
SECOND_LINE = 8


@pytest.mark.parametrize("rounds, is_sampled", [(200, False), pytest.param(4000, True, marks=pytest.mark.slow)])
def test_callers_share_a_library_function(explain, compile_program, rounds, is_sampled):
    document = explain(compile_program("two_callers.c", text=SOURCE), str(rounds))
    assert any("estimated from a sample" in note for note in document["notes"]) == is_sampled
    finding = document["findings"][0]
    assert (finding["callee"], finding["line"]) == ("strtol", SECOND_LINE)
    assert finding["numbers"]["calls"] == 400 * rounds
    # A batch holds about half a round, so a few hundred of them give the share to about a point.
    assert int(re.search(r"2 places, with (\d+)%", finding["evidence"])[1]) == pytest.approx(75, abs=4)
